// A C++ file as tokens, which is as far as the sanitizer reads it.
#pragma once

#include "simd.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/ADT/StringRef.h>
#include <vector>

namespace gfxisa::sanitizer {

bool is_word(llvm::StringRef text);
inline bool is_one_of(llvm::StringRef text, std::initializer_list<llvm::StringRef> words) {
    return llvm::is_contained(words, text);
}

// It has no comments or directives. A macro of its own that subscripts something is expanded, one level deep.
class Source {
public:
    struct Token {
        llvm::StringRef text;
        u32 line, column; // for all of an expansion, those of the macro's name
    };
    // From its first token to the one after its last.
    using Range = std::pair<i64, i64>;

    explicit Source(const std::string &path);

    std::string contents;

    // Empty outside the file.
    llvm::StringRef operator[](i64 index) const { return u64(index) < tokens.size() ? tokens[index].text : ""; }
    // The tokens that start there: none, one, or those of an expansion.
    Range at(u32 line, u32 column) const;
    // The bracket that matches this one, looking forwards or backwards.
    i64 partner(i64 bracket) const;
    // What commas part within the parentheses that open there.
    std::vector<Range> items(i64 opening) const;
    std::vector<llvm::StringRef> texts(Range range) const;

    bool is_macro(llvm::StringRef name) const { return macros.contains(name); }
    // The body of one that takes no arguments, and that no condition or option can change. Otherwise null.
    const std::vector<llvm::StringRef> *constant_macro(llvm::StringRef name) const;
    // Whether a macro has this name and something in brackets.
    bool hides_subscript(llvm::StringRef name) const;
    bool is_assigned_in_macro(llvm::StringRef name) const;

private:
    struct Macro {
        std::vector<llvm::StringRef> parameters, body;
        bool takes_arguments = false, is_conditional = false;
    };

    void define(llvm::StringRef directive);
    void expand(const Macro &macro, i64 name);

    std::vector<Token> tokens;
    llvm::StringMap<std::vector<Macro>> macros; // one may have several definitions
    int conditions = 0;                         // the #ifs that are open
};

} // namespace gfxisa::sanitizer
