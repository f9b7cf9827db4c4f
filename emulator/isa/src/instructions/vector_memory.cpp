// How global, flat and scratch instructions form their addresses, and how they and buffer instructions are written.
#include "address_spaces.h"
#include "lanewise.h"

namespace gfxisa {
namespace {

const u32 *vector_address(Wave &wave, const Instruction &instruction) {
    return wave.vector(instruction.sources[slot::address].index);
}

u64 base_of(const Wave &wave, const Instruction &instruction) {
    return wave.wide_scalar(instruction.sources[slot::base]) + instruction.immediate;
}

// A 64-bit address in each lane, or a scalar base and a 32-bit offset in each lane.
template <int lanes> void form_addresses(Wave &wave, const Instruction &instruction, u64 *addresses) {
    const u32 *address = vector_address(wave, instruction);
    u64 base = base_of(wave, instruction);
    if (instruction.sources[slot::address].dwords == 2) {
        EACH_LANE(lane, lanes) addresses[lane] = base + read_lane<u64>(address, lane);
    } else if (instruction.signed_offset) {
        i32 scale = offset_scale(instruction);
        EACH_LANE(lane, lanes) addresses[lane] = base + i64(i32(address[lane])) * scale;
    } else {
        u32 scale = offset_scale(instruction);
        EACH_LANE(lane, lanes) addresses[lane] = base + u64(address[lane]) * scale;
    }
}

// The first lane's address, if the lanes are one range.
template <int lanes> std::optional<u64> range_start(Wave &wave, const Instruction &instruction, Mask active) {
    const u32 *address = vector_address(wave, instruction);
    if (instruction.scaled_offset ? !is_one_range<lanes>(instruction, address, active, 1)
                                  : !is_one_range<lanes>(instruction, address, active, instruction.transfer->bytes))
        return {};
    u64 base = base_of(wave, instruction);
    if (instruction.sources[slot::address].dwords != 2) {
        if (instruction.signed_offset && i32(address[lanes - 1]) < 0)
            return {};
        return base + u64(address[0]) * offset_scale(instruction);
    }
    if (!is_progression<lanes>(address + most_lanes, 0))
        return {};
    return base + read_lane<u64>(address, 0);
}

template <int lanes, bool watched> void global_lanes(Wave &wave, const Instruction &instruction, Mask active) {
    alignas(64) u64 addresses[most_lanes];
    form_addresses<lanes>(wave, instruction, addresses);
    access_global<lanes, watched>(wave, instruction, addresses, active);
}

template <int lanes, bool watched> void global_by_lane(Wave &wave, const Instruction &instruction) {
    if (Mask active = wave.exec<lanes>())
        global_lanes<lanes, watched>(wave, instruction, active);
}

// Most accesses are one range in an allocation that was used before. This only tests for that and jumps, so that it
// is short.
template <int lanes, Simd level> void global(Wave &wave, const Instruction &instruction) {
    const Transfer &transfer = *instruction.transfer;
    if (std::optional<u64> start = range_start<lanes>(wave, instruction, wave.exec<lanes>()))
        if (allows(wave.workgroup->recent_allocation_at(*start), transfer, *start, lanes))
            return transfer.run_consecutive.versions[int(level)](moved_registers(wave, instruction), *start, lanes);
    cloned<global_by_lane<lanes, false>>.versions[int(level)](wave, instruction);
}

Handler *unwatched_global(int lanes) {
    using enum Simd;
    return (lanes == 32 ? cloned<global<32, Sse2>, global<32, Avx2>, global<32, Avx512>>
                        : cloned<global<64, Sse2>, global<64, Avx2>, global<64, Avx512>>)
        .best();
}

Handler *choose_global(const Statement &statement) {
    return sanitizer::enabled() ? global_by_lane<most_lanes, true> : unwatched_global(statement.context.lanes);
}

// Each lane's register picks its address space, before the offset is added.
struct Flat {
    template <int lanes, bool watched> static void run(Wave &wave, const Instruction &instruction) {
        alignas(64) u32 offsets[most_lanes], is_lds[lanes], is_scratch[lanes];
        const u32 *address = vector_address(wave, instruction);
        u32 immediate = instruction.immediate;
        u32 per_lane = wave.processor->has(Capability::LaneInScratchAddress) ? 1 << 20 : 0;
        EACH_LANE(lane, lanes) {
            offsets[lane] = address[lane] + immediate;
            is_lds[lane] = address[lane + most_lanes] == lds_aperture ? ~0u : 0;
            is_scratch[lane] = address[lane + most_lanes] == scratch_aperture + lane * per_lane ? ~0u : 0;
        }
        Mask active = wave.exec<lanes>();
        Mask in_lds = compress<lanes>(is_lds) & active, in_scratch = compress<lanes>(is_scratch) & active;
        if (Mask in_global = active & ~in_lds & ~in_scratch) {
            std::optional<u64> start = watched ? std::nullopt : range_start<lanes>(wave, instruction, in_global);
            if (!start || !access_global_range<lanes>(wave, instruction, *start))
                global_lanes<lanes, watched>(wave, instruction, in_global);
        }
        if (in_lds)
            access_lds<lanes, watched>(wave, instruction, offsets, in_lds);
        if (in_scratch)
            access_scratch<watched>(wave, instruction, offsets, in_scratch);
    }
};

struct Scratch {
    template <int lanes, bool watched> static void run(Wave &wave, const Instruction &instruction) {
        scratch_from<lanes, watched>(wave, instruction, wave.scalar(instruction.sources[slot::base]));
    }
};

// SPACE_OP [result,] address, [data,] [base]
void bind_flat(Statement &statement, bool returns, Instruction &instruction) {
    const Transfer &transfer = *instruction.transfer;
    size_t next = 0;
    if (transfer.kind == Transfer::Load || (transfer.kind == Transfer::Atomic && returns))
        instruction.result = statement.operand(next++, Operand::Vector);
    instruction.sources[slot::address] = statement.operand(next++);
    if (transfer.kind != Transfer::Load) {
        const Operand &data = instruction.sources[slot::data] = statement.operand(next++, Operand::Vector);
        instruction.sources[slot::compare] = vector_register(data.index + transfer.bytes / 4);
    }
    if (next < statement.operands.size() && statement.operand(next).kind != Operand::Absent)
        instruction.sources[slot::base] = statement.operand(next, Operand::Scalar);
    instruction.signed_offset = statement.processor.has(Capability::SignedOffsets);
    instruction.scaled_offset = statement.take_flag("scale_offset");
}

// A flat instruction needs each lane's whole address to find its space, so a scalar base is added first.
void add_scalar_base(const Statement &statement, Instruction &instruction, Code &code) {
    Operand sum = vector_register(vgpr::spare);
    sum.dwords = 2;
    Statement addition("v_mad_nc_i64_i32", 0, statement.processor, {statement.context.lanes});
    addition.operands = {sum, instruction.sources[slot::address], constant(offset_scale(instruction)),
                         instruction.sources[slot::base]};
    lower_vector(addition, code);
    instruction.sources[slot::address] = sum;
    instruction.sources[slot::base] = {};
    instruction.scaled_offset = false;
}

// A load straight into the LDS, or a store straight from it, runs as two instructions that meet in the staged
// registers.
enum class Staging { None, ToLdsAtM0, ToLds, FromLds };

// Rewrites the statement as its part in global memory, and keeps the register that has each lane's LDS address.
Staging take_staging(Statement &statement, std::string &name, Operand &lds_address) {
    Operand staged = vector_register(vgpr::staged);
    if (remove_part(name, "load_lds_", "load_") || statement.take_flag("lds")) {
        statement.operands.insert(statement.operands.begin(), staged);
        return Staging::ToLdsAtM0;
    }
    bool loads = remove_part(name, "async_to_lds_");
    if (!loads && !remove_part(name, "async_from_lds_"))
        return Staging::None;
    remove_part(name, "load_b8", "load_u8");
    lds_address = statement.operand(!loads, Operand::Vector);
    statement.operands[!loads] = staged;
    return loads ? Staging::ToLds : Staging::FromLds;
}

} // namespace

bool is_global_access(const Instruction &instruction) {
    return instruction.run == unwatched_global(32) || instruction.run == unwatched_global(64);
}

CachePolicy take_cache_policy(Statement &statement) {
    for (std::string_view hint : {"slc", "dlc", "nt", "nv"})
        statement.take(hint);
    bool glc = statement.take_flag("glc"), sc0 = statement.take_flag("sc0");
    CachePolicy policy{.returns = glc || sc0 || statement.take("th").value_or("").ends_with("RETURN")};
    policy.coherent = policy.returns;
    for (std::string_view scope : {"scc", "sc1", "scope"})
        policy.coherent |= statement.take_flag(scope);
    return policy;
}

bool lower_vector_memory(Statement &statement, Code &code) {
    size_t split = statement.mnemonic.find('_');
    std::string_view space = statement.mnemonic.substr(0, split);
    if (space != "global" && space != "flat" && space != "scratch" && space != "buffer")
        return false;
    std::string name(statement.mnemonic.substr(split + 1));
    Operand lds_address;
    Staging staging = take_staging(statement, name, lds_address);
    Instruction instruction;
    if (!(instruction.transfer = find_transfer(name, statement.processor)))
        return false;
    if (staging == Staging::ToLdsAtM0 && instruction.transfer->kind != Transfer::Load)
        throw UnknownForm{};
    CachePolicy policy = take_cache_policy(statement);
    instruction.effect = Effect::Accesses;
    instruction.coherent = policy.coherent;
    instruction.immediate = statement.take_number("offset");
    if (space == "buffer") {
        bind_buffer(statement, policy.returns, instruction);
    } else {
        bind_flat(statement, policy.returns, instruction);
        instruction.run = space == "global" ? choose_global(statement)
                          : space == "flat" ? choose<Flat>(statement)
                                            : choose<Scratch>(statement);
    }
    if (space == "flat" && instruction.sources[slot::base].kind == Operand::Scalar)
        add_scalar_base(statement, instruction, code);
    if (staging == Staging::FromLds)
        code.push_back(stage_by_lane(statement, instruction, lds_address));
    code.push_back(instruction);
    if (staging == Staging::ToLds)
        code.push_back(stage_by_lane(statement, instruction, lds_address));
    if (staging == Staging::ToLdsAtM0)
        code.push_back(store_staged_at_m0(statement, instruction, space == "buffer"));
    return true;
}

} // namespace gfxisa
