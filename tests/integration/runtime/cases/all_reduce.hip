// An all-reduce by RCCL over every card, between two kernels. The argument says what drives the cards.
#include <rccl/rccl.h>

#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <vector>

#define EXPECT(condition) ((condition) ? void() : (std::printf("line %d: %s\n", __LINE__, #condition), std::exit(9)))
#define OK(call) EXPECT((call) == 0)

const int ranks = std::atoi(std::getenv("GFXFORGE_EMULATOR_DEVICES")), length = 1000;

__global__ void fill(float *values, int rank) { values[blockIdx.x] = blockIdx.x + 1000 * rank; }
__global__ void negate(float *values) { values[blockIdx.x] = -values[blockIdx.x]; }

struct Rank {
    int number;
    ncclComm_t communicator;
    hipStream_t stream;
    float *values;

    void prepare() {
        OK(hipSetDevice(number));
        OK(hipStreamCreate(&stream));
        OK(hipMalloc(&values, length * sizeof(float)));
        fill<<<length, 1, 0, stream>>>(values, number);
    }

    void reduce() { OK(ncclAllReduce(values, values, length, ncclFloat, ncclSum, communicator, stream)); }

    void check(int factor = 1) {
        std::vector<float> host(length);
        OK(hipSetDevice(number));
        negate<<<length, 1, 0, stream>>>(values);
        OK(hipMemcpy(host.data(), values, length * sizeof(float), hipMemcpyDeviceToHost));
        for (int index = 0; index < length; ++index)
            EXPECT(host[index] == -factor * (ranks * index + 500 * ranks * (ranks - 1)));
        OK(hipFree(values));
        OK(ncclCommDestroy(communicator));
        std::printf("rank %d is right\n", number);
    }
};

void one_rank(int number, ncclUniqueId id, bool in_graph) {
    Rank rank{number};
    rank.prepare();
    OK(ncclCommInitRank(&rank.communicator, ranks, id, number));
    rank.reduce();
    if (in_graph) {
        hipGraph_t graph;
        hipGraphExec_t executable;
        OK(hipStreamBeginCapture(rank.stream, hipStreamCaptureModeThreadLocal));
        rank.reduce();
        OK(hipStreamEndCapture(rank.stream, &graph));
        OK(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
        for (int turn = 0; turn < 2; ++turn)
            OK(hipGraphLaunch(executable, rank.stream));
        OK(hipStreamSynchronize(rank.stream));
        OK(hipGraphExecDestroy(executable));
        OK(hipGraphDestroy(graph));
    }
    rank.check(in_graph ? ranks * ranks : 1);
}

void processes(bool in_graph) {
    int ids[2], status;
    ncclUniqueId id;
    OK(pipe(ids));
    for (int number = 0; number < ranks; ++number)
        if (fork() == 0) {
            if (number == 0)
                OK(ncclGetUniqueId(&id));
            for (int other = 1; number == 0 && other < ranks; ++other)
                EXPECT(write(ids[1], &id, sizeof id) == sizeof id);
            EXPECT(number == 0 || read(ids[0], &id, sizeof id) == sizeof id);
            return one_rank(number, id, in_graph);
        }
    while (wait(&status) > 0)
        OK(status);
}

void threads() {
    ncclUniqueId id;
    OK(ncclGetUniqueId(&id));
    std::vector<std::thread> all;
    for (int number = 0; number < ranks; ++number)
        all.emplace_back(one_rank, number, id, false);
    for (std::thread &thread : all)
        thread.join();
}

// Enough that RCCL splits it over its channels.
void pass_round(std::vector<Rank> &all) {
    const int count = 2 << 20;
    std::vector<int *> buffers(ranks);
    for (Rank &rank : all) {
        OK(hipSetDevice(rank.number));
        OK(hipMalloc(&buffers[rank.number], 2 * count * sizeof(int)));
        OK(hipMemsetD32(buffers[rank.number], rank.number, 2 * count));
    }
    OK(ncclGroupStart());
    for (auto [number, communicator, stream, values] : all) {
        OK(ncclSend(buffers[number], count, ncclInt, (number + 1) % ranks, communicator, stream));
        OK(ncclRecv(buffers[number] + count, count, ncclInt, (number + ranks - 1) % ranks, communicator, stream));
    }
    OK(ncclGroupEnd());
    for (Rank &rank : all) {
        std::vector<int> host(count);
        OK(hipStreamSynchronize(rank.stream));
        OK(hipMemcpy(host.data(), buffers[rank.number] + count, count * sizeof(int), hipMemcpyDeviceToHost));
        EXPECT(host == std::vector(count, (rank.number + ranks - 1) % ranks));
    }
}

void one_thread(bool with_ring) {
    std::vector<ncclComm_t> communicators(ranks);
    std::vector<Rank> all;
    OK(ncclCommInitAll(communicators.data(), ranks, nullptr));
    for (int number = 0; number < ranks; ++number)
        all.emplace_back(Rank{number, communicators[number]}).prepare();
    OK(ncclGroupStart());
    for (Rank &rank : all)
        rank.reduce();
    OK(ncclGroupEnd());
    if (with_ring)
        pass_round(all);
    for (Rank &rank : all)
        rank.check();
}

int main(int, char **arguments) {
    std::string_view how = arguments[1];
    if (how == "one_thread" || how == "ring")
        one_thread(how == "ring");
    else
        how == "threads" ? threads() : processes(how == "graph");
}
