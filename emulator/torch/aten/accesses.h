#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include <span>

namespace gfxtorch {

// Whether, on a card, the call waits for its stream.
bool blocks_the_host(const c10::OperatorHandle &op, std::span<const c10::IValue> arguments);

// One call of PyTorch's own operator, as the sanitizer should see it: as work on the current stream.
class Accesses {
public:
    static bool wanted();

    Accesses(const c10::OperatorHandle &op, bool blocks) : op(op), blocks(blocks) {}
    void argument(const c10::Argument &argument, const c10::IValue &value);
    void result(const c10::IValue &value);
    // After the call, when outputs have their sizes.
    void report() const;

private:
    struct Access {
        at::Tensor tensor;
        bool writes;
    };

    const c10::OperatorHandle &op;
    bool blocks;
    std::vector<Access> accesses;
    std::vector<at::Tensor> arguments;
    std::shared_ptr<void> copy; // while it lives, this operator may touch pinned memory that is being written
};

} // namespace gfxtorch
