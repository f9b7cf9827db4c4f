// ATen/hip/HIPGeneratorImpl.h: a Philox seed and offset, which extensions hand to their kernels.
#include "generator.h"

#include "capture.h"
#include "common/lacking.h"
#include "common/names.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/EmptyTensor.h>
#include <ATen/hip/HIPGeneratorImpl.h>
#include <ATen/ops/full.h>

namespace at {
namespace {

// The state that PyTorch saves, so that checkpoints pass between the emulator and a GPU.
struct SavedState {
    uint64_t seed, offset;
};

std::pair<uint64_t, uint64_t> reserve(CUDAGeneratorState &state, uint64_t increment) {
    uint64_t &offset = state.philox_offset_per_thread_;
    return {state.seed_, std::exchange(offset, offset + (increment + 3) / 4 * 4)};
}

} // namespace

CUDAGeneratorImpl::CUDAGeneratorImpl(DeviceIndex device)
    : CUDAGeneratorImpl(device, c10::make_intrusive<CUDAGeneratorState>()) {}

CUDAGeneratorImpl::CUDAGeneratorImpl(DeviceIndex device, c10::intrusive_ptr<CUDAGeneratorState> state)
    : GeneratorImpl(Device(kCUDA, device), DispatchKeySet(DispatchKey::CUDA)), state_(std::move(state)) {}

DeviceType CUDAGeneratorImpl::device_type() { return kCUDA; }
uint64_t CUDAGeneratorImpl::current_seed() const { return state_->seed_; }
uint64_t CUDAGeneratorImpl::philox_offset_per_thread() const { return state_->philox_offset_per_thread_; }
uint64_t CUDAGeneratorImpl::get_offset() const { return philox_offset_per_thread(); }
void CUDAGeneratorImpl::set_offset(uint64_t offset) { set_philox_offset_per_thread(offset); }

void CUDAGeneratorImpl::set_philox_offset_per_thread(uint64_t offset) {
    TORCH_CHECK(offset % 4 == 0, "offset must be a multiple of 4");
    state_->philox_offset_per_thread_ = offset;
}

void CUDAGeneratorImpl::set_current_seed(uint64_t seed) {
    state_->seed_ = seed;
    set_offset(0);
}

uint64_t CUDAGeneratorImpl::seed() {
    set_current_seed(c10::detail::getNonDeterministicRandom(true));
    return current_seed();
}

std::pair<uint64_t, uint64_t> CUDAGeneratorImpl::philox_engine_inputs(uint64_t increment) {
    TORCH_CHECK(!gfxtorch::is_capturing(gfxtorch::current_stream()),
                "Refactor this op to use CUDAGeneratorImpl::philox_cuda_state. Cannot call "
                "CUDAGeneratorImpl::philox_engine_inputs during CUDA graph capture.");
    return reserve(*state_, increment);
}

PhiloxCudaState CUDAGeneratorImpl::philox_cuda_state(uint64_t increment) {
    if (!gfxtorch::is_capturing(gfxtorch::current_stream())) {
        auto [seed, offset] = reserve(*state_, increment);
        return {seed, offset};
    }
    // A captured kernel reads both from the card, where each replay puts fresh ones. The graph's pool keeps the memory.
    DataPtr memory = gfxtorch::gpu_memory::get()->allocate(2 * sizeof(int64_t));
    auto *words = static_cast<int64_t *>(memory.get());
    gfxtorch::enqueue_call([=, state = state_] { std::tie(words[0], words[1]) = reserve(*state, increment); });
    return {words, words + 1, 0};
}

#if TORCH_VERSION_MINOR >= 14
void CUDAGeneratorImpl::philox_state(uint64_t increment, Tensor &seed, Tensor &offset, Tensor &offset_in_graph) {
    if (gfxtorch::is_capturing(gfxtorch::current_stream()))
        gfxtorch::not_emulated("CUDAGeneratorImpl::philox_state in a graph");
    auto holding = [](uint64_t bits) { return at::full({1}, static_cast<int64_t>(bits), kLong); };
    auto reserved = philox_engine_inputs(increment);
    seed = holding(reserved.first);
    offset = holding(reserved.second);
    offset_in_graph = holding(0);
}
#endif

c10::intrusive_ptr<TensorImpl> CUDAGeneratorImpl::get_state() const {
    SavedState saved{current_seed(), get_offset()};
    TensorBase bytes = detail::empty_cpu({sizeof saved}, kByte);
    std::memcpy(bytes.mutable_data_ptr(), &saved, sizeof saved);
    return bytes.getIntrusivePtr();
}

void CUDAGeneratorImpl::set_state(const TensorImpl &bytes) {
    detail::check_rng_state(bytes);
    SavedState saved{};
    TORCH_CHECK(bytes.numel() == sizeof saved || bytes.numel() == sizeof saved.seed, "RNG state is wrong size");
    std::memcpy(&saved, bytes.data(), bytes.numel());
    set_current_seed(saved.seed);
    set_offset(saved.offset);
}

c10::intrusive_ptr<c10::GeneratorImpl> CUDAGeneratorImpl::graphsafe_get_state() const {
    return c10::make_intrusive<CUDAGeneratorImpl>(device().index(), state_);
}

void CUDAGeneratorImpl::graphsafe_set_state(const c10::intrusive_ptr<GeneratorImpl> &other) {
    TORCH_CHECK(other->device().is_cuda(), "Expected a CUDA Generator");
    state_ = static_cast<CUDAGeneratorImpl &>(*other).state_;
}

CUDAGeneratorImpl *CUDAGeneratorImpl::clone_impl() const {
    auto state = c10::make_intrusive<CUDAGeneratorState>(current_seed(), get_offset());
    return new CUDAGeneratorImpl(device().index(), std::move(state));
}

std::shared_ptr<CUDAGeneratorImpl> CUDAGeneratorImpl::clone() const {
    return std::shared_ptr<CUDAGeneratorImpl>(clone_impl());
}

Generator cuda::detail::createCUDAGenerator(DeviceIndex device) {
    return make_generator<CUDAGeneratorImpl>(gfxtorch::card_index(device));
}

const Generator &cuda::detail::getDefaultCUDAGenerator(DeviceIndex device) {
    static const std::vector<Generator> *generators = [] {
        auto *made = new std::vector<Generator>;
        for (int card = 0; card < gfxtorch::gpu::device_count(); ++card)
            made->emplace_back(createCUDAGenerator(card)).seed();
        return made;
    }();
    return (*generators)[gfxtorch::card_index(device)];
}

} // namespace at

at::Generator gfxtorch::host_generator(const std::optional<at::Generator> &given) {
    auto *device =
        at::get_generator_or_default<at::CUDAGeneratorImpl>(given, at::cuda::detail::getDefaultCUDAGenerator());
    std::lock_guard lock(device->mutex_);
    auto [seed, offset] = device->philox_engine_inputs(4);
    // The CPU's engine takes 32 bits. Odd multipliers keep one seed's offsets apart, and scatter nearby seeds.
    uint32_t start = ((seed + 1) * 0x9e3779b97f4a7c15) >> 32;
    return at::detail::createCPUGenerator(start + static_cast<uint32_t>(offset / 4) * 0x85ebca6bu);
}
