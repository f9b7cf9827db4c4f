// Loads that transpose a matrix for the matrix cores. Each runs as a plain load into the staged registers, and then a
// shuffle of its elements between lanes.
#include "number_formats.h"
#include "transfer.h"

namespace gfxisa {
namespace {

// An element of what a lane has loaded.
struct Place {
    int lane, element;
};
using Layout = Place(int lane, int element, int count);

// The elements that 16 lanes have read, in the order of the lanes, are the rows of a matrix that is 16 wide.
// Each of those lanes gets a column.
Place sixteen_wide(int lane, int row, int count) {
    int element = row * 16 + lane % 16;
    return {lane / 16 * 16 + element / count, element % count};
}

// Each 8 lanes have read the rows of a square.
Place square(int lane, int row, int) { return {lane / 8 * 8 + row, lane % 8}; }

// The same, but the two squares of 16 lanes take turns, four rows at a time.
Place interleaved_squares(int lane, int row, int) {
    return {lane / 16 * 16 + row / 4 * 8 + lane / 8 % 2 * 4 + row % 4, lane % 8};
}

template <int bits, Layout layout> void transpose(Wave &wave, const Instruction &instruction) {
    int dwords = instruction.result.dwords, count = 32 * dwords / bits;
    each_active(wave.exec(), [&](int lane) {
        unsigned __int128 column = 0;
        for (int row = count; row-- > 0;) {
            Place from = layout(lane, row, count);
            column = column << bits | packed_element(wave.vector(vgpr::staged), from.lane, from.element, bits);
        }
        for (int dword = 0; dword < dwords; ++dword, column >>= 32)
            wave.vector(instruction.result.index + dword)[lane] = column;
    });
}

// clang-format off
constexpr struct {
    std::string_view names, plain;
    int lanes;
    Handler *run;
} table[] = {
    {"ds_read_b64_tr_b16", "ds_read_b64", 64, transpose<16, sixteen_wide>},
    {"ds_read_b64_tr_b8", "ds_read_b64", 64, transpose<8, sixteen_wide>},
    {"ds_read_b96_tr_b6", "ds_read_b96", 64, transpose<6, sixteen_wide>},
    {"ds_read_b64_tr_b4", "ds_read_b64", 64, transpose<4, sixteen_wide>},
    {"ds_load_tr16_b128", "ds_load_b128", 32, transpose<16, square>},
    {"ds_load_tr8_b64", "ds_load_b64", 32, transpose<8, interleaved_squares>},
    {"global_load_tr_b128 global_load_tr16_b128", "global_load_b128", 32, transpose<16, square>},
    {"global_load_tr_b64 global_load_tr8_b64", "global_load_b64", 32, transpose<8, square>},
};
// clang-format on

} // namespace

bool lower_transposing_load(Statement &statement, Code &code) {
    auto *row = find_row(table, statement.mnemonic);
    if (!row || row->lanes != statement.context.lanes)
        return false;
    Instruction shuffle;
    shuffle.run = row->run;
    shuffle.result = statement.operand(0, Operand::Vector);
    statement.operands[0].index = vgpr::staged;
    shuffle.sources[0] = statement.operands[0];
    statement.mnemonic = row->plain;
    if (!lower_lds(statement, code))
        lower_vector_memory(statement, code);
    code.push_back(shuffle);
    return true;
}

} // namespace gfxisa
