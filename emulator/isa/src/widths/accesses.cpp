// Marks through loads, stores and atomics.
#include "flow.h"
#include "instructions/transfer.h"
#include "workgroup.h"

#include <cmath>

namespace gfxisa::widths {
namespace {

// The dword of memory that holds a part of one lane's element.
struct Cell {
    Mark *mark = nullptr;    // null where none is kept
    Mark otherwise = 0;      // what a load gets then
    bool is_written = false; // by this launch, in global memory
};

Mark unless_contended(Mark mark) { return mark & contended ? anything : mark; }

// Which bytes of the dword at `start` lie in the `bytes` from `from` on.
u32 bytes_within(u64 start, u64 from, u32 bytes) {
    return writer::bytes << (from > start ? from - start : 0) &
           writer::bytes >> (start + 4 > from + bytes ? start + 4 - from - bytes : 0);
}

} // namespace

// A load may overwrite its address, and a lane that is out of a buffer's range gets a zero and no transfer.
void WaveFlow::begin_access(const Instruction &instruction) {
    const Transfer *moved = instruction.transfer; // null for a scalar load
    astray = 0;
    for (int slot : {slot::address, slot::base, slot::buffer_offset}) {
        const Operand &source = instruction.sources[slot];
        for (u32 dword = 0; source.kind == Operand::Scalar && dword < source.dwords; ++dword)
            astray |= is_inexact(scalars[source.index + dword]) ? ~Mask{0} : 0;
        for (u32 dword = 0; source.kind == Operand::Vector && slot == slot::address && dword < source.dwords; ++dword)
            each_active(wave->exec(),
                        [&](int lane) { astray |= Mask(is_inexact(mark_at(source.index + dword, lane))) << lane; });
    }
    if (moved && moved->kind == Transfer::Load && !moved->kept) {
        write(instruction.result, (moved->bytes + 3) / 4, 0, wave->exec());
        write(instruction.result, astray ? (moved->bytes + 3) / 4 : 0, anything, wave->exec() & astray);
    }
}

void WaveFlow::load(const Instruction &instruction, u32 dword, int lane, Mark mark) {
    if (instruction.result.kind != Operand::Vector)
        return;
    const Transfer &moved = *instruction.transfer;
    Register &held = vector(instruction.result.index + dword);
    if (moved.kept && !std::exchange(held.is_split, true))
        held.halves[1] = held.halves[0];
    mark = has_lane(astray, lane) ? anything : moved.bytes < 4 && form_of(mark) != Half ? repacked(mark) : mark;
    for (int half = 0; half <= held.is_split; ++half)
        if (!(moved.kept >> 16 * half & 1))
            held.halves[half][lane] = mark;
}

Mark WaveFlow::stored(const Instruction &instruction, u32 dword, int lane) {
    const Transfer &moved = *instruction.transfer;
    u32 index = instruction.sources[slot::data].index + dword;
    if (workgroup->has_wandered || has_lane(astray, lane))
        return anything;
    if (moved.bytes >= 4)
        return mark_at(index, lane);
    const Register &held = vector(index);
    Mark mark = held.halves[held.is_split && habits_of(moved, *wave->processor).stores_high][lane];
    return form_of(mark) == Half ? mark : repacked(mark);
}

// The mark of a cell after one lane's atomic. Sums, extrema and bit operations give the same in any order, but for
// rounding. So does a loop that adds floats by compare-and-swap.
Mark WaveFlow::updated(const Instruction &instruction, const u64 *addresses, Mask active, int lane, Mark cell) {
    const Transfer &moved = *instruction.transfer;
    Mark data = stored(instruction, 0, lane);
    if (moved.bytes == 8)
        data = join(data, stored(instruction, 1, lane));
    if (moved.update == Transfer::CompareSwap)
        return form_of(data) > Index ? join(cell, data & ~contended) : anything;
    data = unless_contended(data);
    if (moved.update != Transfer::Real)
        return moved.update == Transfer::Swap ? anything : repacked(join(cell, data));
    Type type = habits_of(moved, *wave->processor).type;
    const u32 *values = wave->vector(instruction.sources[slot::data].index);
    u32 old[2] = {};
    std::memcpy(old, reinterpret_cast<const void *>(addresses[lane]), moved.bytes);
    f64 sum = std::abs(real_of(type, old[0], old[1]));
    each_active(active & all_of(lane + 1), [&](int other) {
        if (addresses[other] == addresses[lane])
            sum += std::abs(real_of(type, values[other], values[other + most_lanes]));
    });
    return mark_of_update(cell, data, sum, type);
}

// `cell_of` gives the cell of a lane's dword.
template <class CellOf>
void WaveFlow::transfer(const Instruction &instruction, const u64 *addresses, Mask active, CellOf cell_of) {
    const Transfer &moved = *instruction.transfer;
    u32 dwords = (moved.bytes + 3) / 4;
    if (moved.kind != Transfer::Load)
        each_active(active, [&](int lane) {
            Mark update = 0;
            for (u32 dword = 0; dword < dwords; ++dword) {
                auto [cell, otherwise, is_written] = cell_of(lane, dword);
                if (!cell)
                    continue;
                if (moved.kind == Transfer::Atomic) {
                    *cell = update = dword ? update : updated(instruction, addresses, active, lane, *cell);
                    continue;
                }
                Mark mark = unless_contended(stored(instruction, dword, lane));
                // Of atomic stores to one place, any may be the last.
                if (instruction.coherent && is_written)
                    mark = anything;
                bool alike = form_of(*cell) == form_of(mark) || !*cell;
                *cell = moved.bytes >= 4 ? mark : alike ? join(*cell, mark) : repacked(join(*cell, mark));
            }
        });
    if (moved.kind == Transfer::Store || workgroup->has_wandered)
        return;
    each_active(active, [&](int lane) {
        for (u32 dword = 0; dword < dwords; ++dword) {
            Cell cell = cell_of(lane, dword);
            Mark mark = cell.mark ? *cell.mark : cell.otherwise;
            // Whether a poll sees another's write depends on who came first. A guess for a swap is soon put right.
            if (moved.kind == Transfer::Atomic ? moved.update != Transfer::CompareSwap
                                               : instruction.coherent && cell.is_written && form_of(mark) <= Index)
                mark = anything;
            else if (moved.kind == Transfer::Atomic || (instruction.coherent && cell.is_written))
                mark |= contended;
            load(instruction, dword, lane, mark);
        }
    });
}

void WaveFlow::access_global(const Instruction &instruction, const u64 *addresses, Mask active) {
    LaunchRecord &record = *workgroup->record;
    const Transfer &moved = *instruction.transfer;
    bool reads = moved.kind != Transfer::Store, writes = moved.kind != Transfer::Load;
    if (reads)
        for (int lane : {std::countr_zero(active), int(std::bit_width(active)) - 1})
            record.note_read(addresses[lane]);
    if (!is_followed())
        return;
    std::array<Buffer *, most_lanes> buffers;
    each_active(active, [&](int lane) {
        Buffer *buffer = buffers[lane] = record.buffer_at(*wave->workgroup, addresses[lane]);
        if (buffer && writes && !record.prepare_to_write(*buffer))
            buffers[lane] = nullptr;
    });
    if (!is_followed())
        return;
    arguments.send(instruction, active);
    each_active(active, [&](int lane) {
        if (buffers[lane])
            buffers[lane]->visit(addresses[lane], moved.bytes, reads, workgroup->number);
        else if (std::optional<u64> offset = record.argument_at(*wave->workgroup, addresses[lane]))
            arguments.load(instruction, lane, *offset);
    });
    transfer(instruction, addresses, active, [&](int lane, u32 dword) -> Cell {
        Buffer *buffer = buffers[lane];
        u64 address = addresses[lane] + dword * 4;
        if (!buffer)
            return {nullptr, unbuffered(address)};
        size_t index = (address - buffer->base) / 4;
        return {index < buffer->marks.size() ? &buffer->marks[index] : nullptr, 0,
                index < buffer->writers.size() && buffer->writers[index]};
    });
    u32 site = writes ? record.site_of(instruction) << writer::site_shift : 0;
    each_active(active, [&](int lane) {
        if (Buffer *buffer = buffers[lane]) {
            note(*buffer, addresses[lane], moved.bytes, reads, site | (writes && reads ? writer::atomic : 0));
            buffer->is_scattered |= writes && !workgroup->has_wandered && has_lane(astray, lane);
        }
    });
}

// `by` is 0 for a load.
void WaveFlow::note(Buffer &buffer, u64 address, u32 bytes, bool reads, u32 by) {
    if (buffer.writers.empty())
        return void(buffer.is_input = true);
    u64 from = address - buffer.base, first = from / 4;
    for (u64 index = first; index * 4 < std::min(from + bytes, buffer.size); ++index) {
        u32 &last = buffer.writers[index], touched = bytes_within(index * 4, from, bytes);
        buffer.is_input |= reads && touched & ~last;
        buffer.is_read_back |= !by && touched & last && !(last & writer::atomic);
        if (by)
            last = by | touched | (last & writer::bytes);
        // An element that is not aligned lies across dwords, which then have no form of their own.
        if (by && from % std::min(bytes, 4u) && buffer.marks[first])
            buffer.marks[index] = anything;
    }
}

// Of the kernel's arguments, a constant of its code, or what the host answers to printf().
Mark WaveFlow::unbuffered(u64 address) const {
    if (workgroup->record->is_of_layer(address))
        return 0;
    const Allocation *allocation = wave->workgroup->allocation_at(address);
    u64 word = address & ~u64(7), value = 0;
    if (allocation && word >= allocation->base && word + sizeof value <= allocation->base + allocation->size)
        std::memcpy(&value, reinterpret_cast<const void *>(word), sizeof value);
    return allocation && allocation->writable              ? anything
           : workgroup->record->is_pointer_argument(value) ? Mark(Address)
                                                           : 0;
}

void WaveFlow::access_lds(const Instruction &instruction, const u64 *addresses, Mask active) {
    if (!is_followed())
        return;
    arguments.send(instruction, active);
    workgroup->record->has_teamwork = true;
    if (workgroup->has_wandered)
        return;
    if (instruction.transfer->kind != Transfer::Load && astray & active)
        return wander();
    transfer(instruction, addresses, active, [&](int lane, u32 dword) -> Cell {
        size_t index = (addresses[lane] - reinterpret_cast<u64>(wave->lds)) / 4 + dword;
        return {index < workgroup->lds.size() ? &workgroup->lds[index] : nullptr};
    });
}

void WaveFlow::access_scratch(const Instruction &instruction, const u32 *offsets, Mask active) {
    if (!is_followed())
        return;
    arguments.access_scratch(instruction, offsets, active);
    if (workgroup->has_wandered)
        return;
    Transfer::Kind kind = instruction.transfer->kind;
    if (kind == Transfer::Atomic || (kind == Transfer::Store && astray & active))
        return wander();
    transfer(instruction, nullptr, active, [&](int lane, u32 dword) -> Cell {
        size_t index = (size_t(offsets[lane]) / 4 + dword) * most_lanes + lane;
        return {index < scratch.size() ? &scratch[index] : nullptr};
    });
}

void WaveFlow::load_scalars(const Instruction &instruction, u64 address, u32 bytes) {
    workgroup->record->note_read(address);
    Buffer *buffer = workgroup->record->buffer_at(*wave->workgroup, address);
    if (buffer) {
        buffer->visit(address, bytes, true, workgroup->number);
        note(*buffer, address, bytes, true, 0);
    } else if (std::optional<u64> offset = workgroup->record->argument_at(*wave->workgroup, address);
               offset && is_followed()) {
        arguments.load_scalars(instruction, *offset, bytes);
    }
    for (u32 dword = 0; is_followed() && dword < instruction.result.dwords; ++dword, address += 4) {
        size_t index = buffer ? (address - buffer->base) / 4 : 0;
        scalars[instruction.result.index + dword] = astray                         ? anything
                                                    : !buffer                      ? unbuffered(address)
                                                    : index < buffer->marks.size() ? buffer->marks[index]
                                                                                   : 0;
    }
}

} // namespace gfxisa::widths
