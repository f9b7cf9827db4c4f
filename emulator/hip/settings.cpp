#include "settings.h"

#include <llvm/ADT/SmallVector.h>
#include <llvm/ADT/StringRef.h>

#include <algorithm>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>
#include <gfxisa/sanitizer.h>
#include <glob.h>
#include <link.h>
#include <unistd.h>

namespace gfxhip {
namespace {

llvm::StringRef variable(const char *name) { return llvm::StringRef(std::getenv(name)).trim(); }

// An error code could be ignored, and the run would then pass under settings that nobody asked for.
[[noreturn]] void refuse_variable(const char *name, const char *expected) {
    std::fprintf(stderr, "gfxforge emulator: %s is \"%s\"; set it to %s.\n", name, variable(name).str().c_str(),
                 expected);
    std::fflush(nullptr);
    _exit(2);
}

std::optional<uint64_t> whole_number(const char *name, uint64_t most, const char *expected) {
    uint64_t value = 0;
    if (variable(name).empty())
        return std::nullopt;
    if (variable(name).getAsInteger(10, value) || value > most)
        refuse_variable(name, expected);
    return value;
}

// The architecture package in the prefix that this library is installed in: conda-meta/gfx942-VERSION-BUILD.json.
std::string architecture_of_prefix() {
    std::string library = file_of(reinterpret_cast<void *>(architecture_of_prefix)), pattern, found;
    for (char c : library.substr(0, library.rfind("/lib/")))
        pattern += c == '/' ? "/" : std::string{'\\', c};
    glob_t records{};
    if (glob((pattern + "/conda-meta/gfx[0-9]*.json").c_str(), 0, nullptr, &records) == 0)
        found = llvm::StringRef(records.gl_pathv[0]).rsplit('/').second.split('-').first.str();
    globfree(&records);
    return found;
}

// The position in `cards` that one item of a mask names. ROCr is the more lenient of the two.
std::optional<size_t> position_of(llvm::StringRef item, const std::vector<unsigned> &cards, bool rocr) {
    std::string text = rocr ? item.trim().lower() : item.str();
    item = text;
    if (item.consume_front(rocr ? "gpu-" : "GPU-")) {
        auto matches = [&](unsigned card) { return uuid_of(card).starts_with(item); };
        if (rocr && (item.empty() || std::ranges::count_if(cards, matches) != 1))
            return std::nullopt;
        return std::ranges::find_if(cards, matches) - cards.begin();
    }
    char *end = nullptr;
    size_t position = std::strtoul(text.c_str(), &end, 0);
    bool whole = rocr ? !text.empty() && !*end && text[0] != '-' : text == std::to_string(position);
    return whole ? std::optional(position) : std::nullopt;
}

// A bad item ends the list. So does a repeated one for ROCr, where HIP passes over it.
std::vector<unsigned> apply_mask(llvm::StringRef mask, const std::vector<unsigned> &cards, bool rocr) {
    std::vector<unsigned> kept;
    llvm::SmallVector<llvm::StringRef> items;
    mask.split(items, ',');
    for (llvm::StringRef item : items) {
        size_t position = position_of(item, cards, rocr).value_or(cards.size());
        if (position >= cards.size())
            break;
        if (std::ranges::count(kept, cards[position]) == 0)
            kept.push_back(cards[position]);
        else if (rocr)
            break;
    }
    return kept;
}

// Gives the mask that leaves no card, if one does.
const char *choose_visible(Settings &chosen, Layer layer) {
    for (unsigned card = 0; card < chosen.installed; ++card)
        chosen.agents.push_back(card);
    const char *rocr_mask = "ROCR_VISIBLE_DEVICES";
    const char *hip_mask = std::getenv("HIP_VISIBLE_DEVICES") ? "HIP_VISIBLE_DEVICES" : "CUDA_VISIBLE_DEVICES";
    if (const char *value = std::getenv(rocr_mask))
        chosen.agents = apply_mask(value, chosen.agents, true);
    const char *value = std::getenv(hip_mask);
    chosen.visible = value ? apply_mask(value, chosen.agents, false) : chosen.agents;
    if (chosen.agents.empty())
        return rocr_mask;
    return chosen.visible.empty() && layer == Layer::hip ? hip_mask : nullptr;
}

void choose_card(Settings &chosen, Layer layer) {
    const char *name = "GFXFORGE_EMULATOR_GFX", *expected = "a target ID, such as gfx942 or gfx942:xnack+";
    std::string target = variable(name).empty() ? architecture_of_prefix() : variable(name).lower();
    if (target.empty()) {
        chosen.why_no_device = "no card is chosen: install an architecture package or set GFXFORGE_EMULATOR_GFX";
        return;
    }
    llvm::SmallVector<llvm::StringRef> parts;
    llvm::StringRef(target).split(parts, ':');
    llvm::StringRef processor = parts[0];
    if (!processor.starts_with("gfx") || processor.find_first_not_of("0123456789abcdef", 3) != processor.npos)
        refuse_variable(name, expected);
    for (size_t i = 1; i < parts.size(); ++i) {
        if (parts[i] == "sramecc+" || parts[i] == "sramecc-")
            chosen.sramecc = parts[i].back() == '+';
        else if (parts[i] == "xnack+" || parts[i] == "xnack-")
            chosen.xnack = parts[i].back() == '+';
        else
            refuse_variable(name, expected);
    }
    if (const char *mask = choose_visible(chosen, layer)) {
        chosen.why_no_device = std::string(mask) + " hides every emulated card; they are numbered from 0, and " +
                               "GFXFORGE_EMULATOR_DEVICES is " + std::to_string(chosen.installed);
        return;
    }
    chosen.why_no_device = processor.str() + " is not emulated";
    if (const gfxisa::Processor *named = gfxisa::processor_named(processor); named && named->is_card())
        chosen.card = named;
    if (chosen.card && !chosen.card->has(gfxisa::Capability::TargetFeatures)) {
        if (parts.size() > 1)
            refuse_variable(name, (processor.str() + ", which has neither sramecc nor xnack").c_str());
        chosen.sramecc = false;
    }
}

} // namespace

Settings read_settings(Layer layer) {
    Settings read;
    const char *devices = "GFXFORGE_EMULATOR_DEVICES", *range = "a number from 1 to 8";
    if ((read.installed = whole_number(devices, gfxisa::sanitizer::most_cards, range).value_or(1)) == 0)
        refuse_variable(devices, range);
    choose_card(read, layer);
    read.machine.sramecc = read.sramecc;
    read.machine.xnack = read.xnack && variable("HSA_XNACK") == "1";
    read.machine.seed = whole_number("GFXFORGE_EMULATOR_SEED", UINT64_MAX, "a whole number");
    read.machine.threads = whole_number("GFXFORGE_EMULATOR_THREADS", 1024, "a number from 0 to 1024").value_or(0);
    read.fault_status = whole_number("GFXFORGE_EMULATOR_FAULT_STATUS", 255, "a number from 0 to 255").value_or(1);
    const char *timeout = "GFXFORGE_EMULATOR_TIMEOUT";
    double &seconds = read.machine.timeout_seconds;
    if (!variable(timeout).empty() && (variable(timeout).getAsDouble(seconds) || !(seconds >= 0)))
        refuse_variable(timeout, "a number of seconds, or 0 for no limit");
    return read;
}

std::string Settings::target_id() const {
    if (!card->has(gfxisa::Capability::TargetFeatures))
        return std::string(card->name);
    return std::string(card->name) + (sramecc ? ":sramecc+" : ":sramecc-") + (xnack ? ":xnack+" : ":xnack-");
}

std::string explain_trespass(const std::string &allocation, int owner, int trespasser, const std::string &grant) {
    std::string theirs = "device " + std::to_string(owner);
    return "which is in " + allocation + " on " + theirs + ", but the kernel runs on device " +
           std::to_string(trespasser) + ", which has no access to it. Make " + theirs +
           " current for the launch (in PyTorch, with a device guard), or call " + grant;
}

std::string uuid_of(unsigned number) { return "e" + std::to_string(number) + "00000000000000"; }

std::string file_of(const void *address) {
    Dl_info info;
    link_map *object = nullptr;
    if (!dladdr1(address, &info, reinterpret_cast<void **>(&object), RTLD_DL_LINKMAP))
        return "";
    char path[PATH_MAX];
    return realpath(*object->l_name ? object->l_name : "/proc/self/exe", path) ? path : object->l_name;
}

} // namespace gfxhip
