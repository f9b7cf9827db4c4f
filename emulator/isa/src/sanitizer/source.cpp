#include "source.h"

#include <fstream>
#include <llvm/ADT/StringExtras.h>
#include <sstream>

namespace gfxisa::sanitizer {
namespace {

using llvm::StringRef;

bool is_letter(char letter) { return llvm::isAlnum(letter) || letter == '_'; }

// How much of `rest` the token, the comment or the directive at its start takes.
size_t length_of_first(StringRef rest) {
    if (rest.starts_with("/*"))
        return std::min(rest.find("*/", 2), rest.size() - 2) + 2;
    bool is_quoted = rest[0] == '"' || rest[0] == '\'';
    if (is_quoted || rest[0] == '#' || rest.starts_with("//")) {
        size_t end = 1;
        while (end < rest.size() && rest[end] != '\n' && !(is_quoted && rest[end] == rest[0]))
            end += 1 + (rest[end] == '\\');
        return std::min(end + is_quoted, rest.size());
    }
    if (is_letter(rest[0]))
        return std::min(rest.find_if_not(is_letter), rest.size());
    for (StringRef sign : {"<<=", ">>=", "->", "::", "++", "--", "&&", "||"})
        if (rest.starts_with(sign))
            return sign.size();
    return 1 + (rest.size() > 1 && rest[1] == '=' && StringRef("+-*/%&|^<>=!").contains(rest[0]));
}

bool is_blank(StringRef piece) {
    return llvm::isSpace(piece[0]) || piece == "\\" || piece.starts_with("//") || piece.starts_with("/*");
}

} // namespace

bool is_word(StringRef text) { return !text.empty() && is_letter(text[0]) && !llvm::isDigit(text[0]); }

Source::Source(const std::string &path) {
    std::ostringstream whole;
    whole << std::ifstream(path).rdbuf();
    contents = whole.str();
    u32 line = 1, column = 1;
    for (StringRef rest = contents; !rest.empty();) {
        StringRef first = rest.take_front(length_of_first(rest));
        if (first[0] == '#') {
            define(first.drop_front());
        } else if (!is_blank(first)) {
            tokens.push_back({first, line, column});
            i64 last = tokens.size() - 1, name = first == ")" ? partner(last) - 1 : last;
            auto found = macros.find((*this)[name]);
            if (found != macros.end() && found->second.size() == 1 && hides_subscript(found->first()) &&
                found->second[0].takes_arguments == (name != last))
                expand(found->second[0], name);
        }
        line += first.count('\n');
        column = first.contains('\n') ? first.size() - first.rfind('\n') : column + first.size();
        rest = rest.drop_front(first.size());
    }
}

void Source::define(StringRef directive) {
    std::vector<StringRef> words;
    for (StringRef rest = directive, first; !rest.empty(); rest = rest.drop_front(first.size()))
        if (first = rest.take_front(length_of_first(rest)); !is_blank(first))
            words.push_back(first);
    StringRef verb = words.empty() ? "" : words[0];
    conditions += verb.starts_with("if") - (verb == "endif");
    if (words.size() < 2 || verb != "define")
        return;
    Macro &macro = macros[words[1]].emplace_back();
    macro.is_conditional = conditions > 0;
    auto next = words.begin() + 2;
    macro.takes_arguments = next != words.end() && *next == "(" && next->begin() == words[1].end();
    for (bool is_open = macro.takes_arguments; is_open && next != words.end(); is_open = *next++ != ")")
        if (is_word(*next))
            macro.parameters.push_back(*next);
    macro.body.assign(next, words.end());
}

// The last tokens are its use. One that is more than an expression is left as it is.
void Source::expand(const Macro &macro, i64 name) {
    std::vector<Range> arguments = macro.takes_arguments ? items(name + 1) : std::vector<Range>{};
    auto is_beyond = [](StringRef word) { return is_one_of(word, {";", "{", "}"}) || word[0] == '#'; };
    if (arguments.size() != macro.parameters.size() || llvm::any_of(macro.body, is_beyond))
        return;
    std::vector<Token> expansion;
    auto add = [&](StringRef text) { expansion.push_back({text, tokens[name].line, tokens[name].column}); };
    for (StringRef word : macro.body) {
        size_t number = llvm::find(macro.parameters, word) - macro.parameters.begin();
        if (number == arguments.size())
            add(word);
        else
            for (i64 index = arguments[number].first; index < arguments[number].second; ++index)
                add((*this)[index]);
    }
    tokens.resize(name);
    llvm::append_range(tokens, expansion);
}

Source::Range Source::at(u32 line, u32 column) const {
    auto place = [](const Token &token) { return std::pair(token.line, token.column); };
    auto found = std::ranges::equal_range(tokens, std::pair(line, column), {}, place);
    return {found.begin() - tokens.begin(), found.end() - tokens.begin()};
}

i64 Source::partner(i64 bracket) const {
    StringRef own = (*this)[bracket], signs = "([{)]}";
    size_t kind = signs.find(own);
    i64 step = kind < 3 ? 1 : -1, index = bracket;
    for (int depth = 1; depth > 0 && !(*this)[index += step].empty();)
        depth += ((*this)[index] == own) - ((*this)[index] == signs.substr((kind + 3) % 6, 1));
    return index;
}

std::vector<Source::Range> Source::items(i64 opening) const {
    std::vector<Range> found;
    for (i64 start = opening + 1, index = start, end = partner(opening); index <= end && end > opening + 1; ++index) {
        if (index == end || (*this)[index] == ",")
            found.emplace_back(std::exchange(start, index + 1), index);
        else if (is_one_of((*this)[index], {"(", "[", "{"}))
            index = partner(index);
    }
    return found;
}

std::vector<StringRef> Source::texts(Range range) const {
    std::vector<StringRef> found;
    for (i64 index = range.first; index < range.second; ++index)
        found.push_back((*this)[index]);
    return found;
}

const std::vector<StringRef> *Source::constant_macro(StringRef name) const {
    auto found = macros.find(name);
    const Macro *only = found != macros.end() && found->second.size() == 1 ? &found->second[0] : nullptr;
    return only && !only->takes_arguments && !only->is_conditional ? &only->body : nullptr;
}

bool Source::hides_subscript(StringRef name) const {
    auto found = macros.find(name);
    return found != macros.end() &&
           llvm::any_of(found->second, [](const Macro &macro) { return llvm::is_contained(macro.body, "["); });
}

bool Source::is_assigned_in_macro(StringRef name) const {
    auto assigns = [&](StringRef word, StringRef next) { return word == name && is_one_of(next, {"=", ",", ")"}); };
    for (const auto &entry : macros)
        for (const Macro &macro : entry.second)
            if (!llvm::is_contained(macro.parameters, name) &&
                std::ranges::adjacent_find(macro.body, assigns) != macro.body.end())
                return true;
    return false;
}

} // namespace gfxisa::sanitizer
