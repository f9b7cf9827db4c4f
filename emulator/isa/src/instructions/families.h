// Lowering: from a statement to the instructions that the machine runs, with a function for each family.
#pragma once

#include "statement.h"

namespace gfxisa {

using Code = std::vector<Instruction>;

// Each appends to `code` and returns true, returns false for a mnemonic that is not its own, or throws UnknownForm.
bool lower_control(Statement &statement, Code &code);
bool lower_hardware_register(Statement &statement, Code &code);
bool lower_scalar(Statement &statement, Code &code);
bool lower_scalar_memory(Statement &statement, Code &code);
bool lower_cross_lane(Statement &statement, Code &code);
bool lower_vector(Statement &statement, Code &code);
bool lower_vector_memory(Statement &statement, Code &code);
bool lower_matrix(Statement &statement, Code &code);
bool lower_wmma(Statement &statement, Code &code);
bool lower_narrow_conversion(Statement &statement, Code &code);
bool lower_lds(Statement &statement, Code &code);
bool lower_transposing_load(Statement &statement, Code &code);

// Two vector instructions that are issued as one.
void lower_dual(Statement &first, Statement &second, Code &code);

// Consumes the modifiers of a memory instruction that are about caches.
struct CachePolicy {
    bool returns = false;  // an atomic's old value
    bool coherent = false; // it asks for fresh data
};
CachePolicy take_cache_policy(Statement &statement);

// Consumes the DPP modifiers, if there are any.
Dpp take_dpp(Statement &statement);

// Whether `name` had that part.
inline bool remove_part(std::string &name, std::string_view part, std::string_view replacement = "") {
    size_t at = name.find(part);
    if (at != name.npos)
        name.replace(at, part.size(), replacement);
    return at != name.npos;
}

// The row of a table that lists `name` among its space-separated names.
template <class Table> auto find_row(const Table &table, std::string_view name) -> decltype(&*std::begin(table)) {
    for (const auto &row : table) {
        std::string_view names = row.names;
        for (size_t at = names.find(name); at != names.npos; at = names.find(name, at + 1))
            if ((at == 0 || names[at - 1] == ' ') &&
                (at + name.size() == names.size() || names[at + name.size()] == ' '))
                return &row;
    }
    return nullptr;
}

} // namespace gfxisa
