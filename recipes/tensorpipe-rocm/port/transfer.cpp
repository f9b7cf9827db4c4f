// Sends a file from one GPU buffer to another through a pipe that has a single channel, so no other can stand in.
#include <csignal>
#include <fstream>
#include <future>
#include <iostream>
#include <iterator>
#include <stdexcept>
#include <string>
#include <vector>

#include <tensorpipe/tensorpipe.h>
#include <tensorpipe/tensorpipe_hip.h>

namespace {

namespace tp = tensorpipe;

constexpr char usage[] = "usage: tensorpipe-transfer receive ADDRESS OUTPUT  (prints the URL to send to)\n"
                         "       tensorpipe-transfer send URL INPUT\n"
                         "       tensorpipe-transfer same-process INPUT OUTPUT\n";

void check(hipError_t status) {
    if (status != hipSuccess)
        throw std::runtime_error(hipGetErrorString(status));
}

class DeviceBuffer {
public:
    explicit DeviceBuffer(size_t size) {
        check(hipStreamCreateWithFlags(&buffer.stream, hipStreamNonBlocking));
        // TensorPipe asks which device a pointer is on, even an empty buffer's.
        check(hipMalloc(&buffer.ptr, size + 1));
    }
    DeviceBuffer(const DeviceBuffer &) = delete;
    ~DeviceBuffer() {
        (void)hipFree(buffer.ptr);
        (void)hipStreamDestroy(buffer.stream);
    }

    tp::CudaBuffer buffer;
};

// Starts an operation, giving it a callback, and waits for that.
template <typename Start> void await(Start start) {
    auto done = std::make_shared<std::promise<tp::Error>>();
    start([done](const tp::Error &error) { done->set_value(error); });
    if (const tp::Error error = done->get_future().get())
        throw std::runtime_error(error.what());
}

std::shared_ptr<tp::Context> contextWith(bool sameProcess) {
    auto channel =
        sameProcess ? tp::channel::cuda_xth::create() : tp::channel::cuda_basic::create(tp::channel::basic::create());
    if (!channel->isViable())
        throw std::runtime_error("the channel is off, as HIP finds no device");
    auto context = std::make_shared<tp::Context>();
    context->registerTransport(0, "uv", tp::transport::uv::create());
    context->registerChannel(0, sameProcess ? "cuda_xth" : "cuda_basic", channel);
    return context;
}

std::vector<char> contentsOf(const std::string &path) {
    std::ifstream file(path, std::ios::binary);
    if (!file)
        throw std::runtime_error("cannot read " + path);
    return {std::istreambuf_iterator<char>(file), {}};
}

void send(tp::Context &context, const std::string &url, const std::vector<char> &bytes) {
    DeviceBuffer source(bytes.size());
    check(hipMemcpyAsync(source.buffer.ptr, bytes.data(), bytes.size(), hipMemcpyHostToDevice, source.buffer.stream));
    tp::Message message;
    message.tensors.push_back({source.buffer, bytes.size(), tp::Device{tp::kCudaDeviceType, 0}});
    const auto pipe = context.connect(url);
    await([&](auto done) { pipe->write(std::move(message), done); });
    // Closing the pipe would cut off what is still in flight, so wait for the receiver's answer.
    await([&](auto done) { pipe->readDescriptor([done](const tp::Error &error, tp::Descriptor) { done(error); }); });
}

void receive(tp::Listener &listener, const std::string &path) {
    std::shared_ptr<tp::Pipe> pipe;
    await([&](auto done) {
        listener.accept([&pipe, done](const tp::Error &error, std::shared_ptr<tp::Pipe> accepted) {
            pipe = std::move(accepted);
            done(error);
        });
    });
    tp::Descriptor descriptor;
    await([&](auto done) {
        pipe->readDescriptor([&descriptor, done](const tp::Error &error, tp::Descriptor arrived) {
            descriptor = std::move(arrived);
            done(error);
        });
    });
    std::vector<char> bytes(descriptor.tensors.at(0).length);
    DeviceBuffer target(bytes.size());
    tp::Allocation allocation;
    allocation.tensors.push_back({target.buffer});
    await([&](auto done) { pipe->read(std::move(allocation), done); });
    check(hipStreamSynchronize(target.buffer.stream));
    check(hipMemcpy(bytes.data(), target.buffer.ptr, bytes.size(), hipMemcpyDeviceToHost));
    if (!std::ofstream(path, std::ios::binary).write(bytes.data(), bytes.size()).flush())
        throw std::runtime_error("cannot write " + path);
    await([&](auto done) { pipe->write(tp::Message(), done); });
    // The sender hangs up once it has the answer.
    await([&](auto done) { pipe->readDescriptor([done](const tp::Error &, tp::Descriptor) { done({}); }); });
}

} // namespace

int main(int argc, char **argv) try {
    const std::string mode = argc == 4 ? argv[1] : "";
    if (mode != "send" && mode != "receive" && mode != "same-process") {
        std::cerr << usage;
        return 2;
    }
    std::signal(SIGPIPE, SIG_IGN);
    const auto context = contextWith(mode == "same-process");
    if (mode == "send") {
        send(*context, argv[2], contentsOf(argv[3]));
    } else if (mode == "receive") {
        const auto listener = context->listen({std::string("uv://") + argv[2]});
        std::cout << listener->url("uv") << std::endl;
        receive(*listener, argv[3]);
    } else {
        const auto bytes = contentsOf(argv[2]);
        const auto listener = context->listen({"uv://127.0.0.1"});
        auto sent = std::async(std::launch::async, [&] { send(*contextWith(true), listener->url("uv"), bytes); });
        receive(*listener, argv[3]);
        sent.get();
    }
} catch (const std::exception &error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
}
