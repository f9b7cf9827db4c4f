#include "findings.h"

#include "fault.h"

#include <algorithm>
#include <bit>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fcntl.h>
#include <gfxisa/recording.h>
#include <llvm/ADT/StringRef.h>
#include <llvm/Support/JSON.h>
#include <llvm/Support/raw_ostream.h>
#include <map>
#include <mutex>
#include <unistd.h>
#include <utility>

namespace gfxisa {

class Tally {
public:
    Finding finding;
    std::string site, test;
    uint64_t count = 0, written = 0;
};

namespace {

constexpr int format_version = 1;

// Without its template arguments and parameters, so that the instances of one template share their sites.
std::string plain_name(std::string_view kernel) {
    std::string name;
    int depth = 0;
    for (char letter : kernel) {
        depth += letter == '<' || letter == '(';
        if (depth == 0)
            name += letter;
        depth -= depth > 0 && (letter == '>' || letter == ')');
    }
    return name;
}

// Without lines, the many instructions that one line unrolls to cannot be told from different lines. Then findings are
// one site if they have the same kernel and the same explanation, which is the end of the message.
std::string site_of(const Finding &finding) {
    std::vector<std::string> parts;
    std::string explanation = finding.message.substr(finding.message.find_last_of(",;") + 1);
    std::erase_if(explanation, [](char letter) { return letter >= '0' && letter <= '9'; });
    for (const Place &place : finding.places)
        if (const Frame *frame = own_frame(place.frames))
            parts.push_back(text("%s %s:%u", plain_name(place.kernel).c_str(), frame->file.c_str(), frame->line));
        else
            parts.push_back(place.kernel.empty() ? place.action : plain_name(place.kernel) + explanation);
    std::ranges::sort(parts);
    std::string site = finding.kind + (parts.empty() ? "|" + finding.message : "");
    for (const std::string &part : parts)
        site += "|" + part;
    return site;
}

std::string rendered(const Finding &finding) {
    std::string lines = finding.message;
    for (const Place &place : finding.places) {
        lines += "\n  " + place.action + (place.actor.empty() ? "" : " by " + place.actor);
        if (place.kernel.empty())
            continue;
        lines += "\n    in kernel " + place.kernel;
        lines += place.frames.empty() ? text("\n    at 0x%x; compile with -g or -lineinfo for its line", place.address)
                                      : describe(place.frames, "    ");
    }
    return lines;
}

// A test that provokes a fault says so by this variable.
bool is_expected(const Finding &finding) {
    return finding.severity == Severity::Fault &&
           llvm::StringRef(std::getenv("GFXFORGE_EMULATOR_FAULT_STATUS")).trim() == "0";
}

std::string to_json(const Tally &tally) {
    static constexpr const char *severities[] = {"note", "error", "fault"};
    llvm::json::Array places;
    for (const Place &place : tally.finding.places)
        places.push_back(to_json(place));
    std::string line;
    llvm::raw_string_ostream(line) << llvm::json::Value(llvm::json::Object{
                                          {"version", format_version},
                                          {"site", utf8(tally.site)},
                                          {"kind", tally.finding.kind},
                                          {"severity", severities[int(tally.finding.severity)]},
                                          {"message", utf8(tally.finding.message)},
                                          {"text", utf8(rendered(tally.finding))},
                                          {"test", utf8(tally.test)},
                                          {"expected", is_expected(tally.finding)},
                                          {"count", tally.count - tally.written},
                                          {"places", std::move(places)},
                                      })
                                   << "\n";
    return line;
}

class Log {
public:
    Log() {
        on_exit([](int status, void *log) { static_cast<Log *>(log)->close(status); }, this);
    }

    Tally &add(Finding finding) {
        std::lock_guard lock(mutex);
        adopt();
        std::string site = site_of(finding);
        Tally &tally = tallies[site];
        if (tally.site.empty())
            tally = {std::move(finding), site, running_test()};
        count(tally);
        return tally;
    }

    void add(Tally &tally) {
        std::lock_guard lock(mutex);
        adopt();
        count(tally);
    }

    void watching() {
        if (!folder.empty())
            append(folder + "/kernels-were-watched", "", "");
    }

private:
    // A forked child reports only what it finds itself.
    void adopt() {
        if (pid_t now = getpid(); std::exchange(process, now) != now)
            for (auto &[site, tally] : tallies)
                tally.count = tally.written = 0;
    }

    // A process may be killed, so counts are also written as they double. Each fault is, as it may be another test's.
    void count(Tally &tally) {
        if ((std::has_single_bit(++tally.count) || tally.finding.severity == Severity::Fault) && !folder.empty())
            write(tally);
        else if (tally.count == 1 && tally.finding.severity != Severity::Fault)
            std::fprintf(stderr, "gfxforge sanitizer: %s%s: %s\n",
                         tally.finding.severity == Severity::Note ? "note: " : "", tally.finding.kind.c_str(),
                         rendered(tally.finding).c_str());
    }

    void write(Tally &tally) {
        char host[256] = "";
        gethostname(host, sizeof host - 1);
        append(text("%s/%s-%d.jsonl", folder.c_str(), host, process), to_json(tally), rendered(tally.finding));
        tally.written = tally.count;
    }

    // The reader takes a folder with no findings for a clean run, so what cannot be written ends the process.
    static void append(const std::string &path, const std::string &line, const std::string &last_words) {
        int file = open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
        if (file < 0 || ::write(file, line.data(), line.size()) != ssize_t(line.size())) {
            std::fprintf(stderr, "gfxforge emulator: cannot write %s: %s. Set %s to a folder.\n%s\n", path.c_str(),
                         std::strerror(errno), folder_variable, last_words.c_str());
            std::fflush(nullptr);
            _exit(2);
        }
        ::close(file);
    }

    void close(int status) {
        std::lock_guard lock(mutex);
        adopt();
        if (folder.empty())
            return summarize(status);
        for (auto &[site, tally] : tallies)
            if (tally.count > tally.written)
                write(tally);
    }

    void summarize(int status) {
        size_t errors = 0, notes = 0;
        std::string lines;
        for (auto &[site, tally] : tallies) {
            if (tally.count == 0 || tally.finding.severity == Severity::Fault)
                continue;
            ++(tally.finding.severity == Severity::Error ? errors : notes);
            const Place &place = tally.finding.places.front();
            const Frame *frame = own_frame(place.frames);
            std::string where = frame                  ? text("at %s:%u", frame->file.c_str(), frame->line)
                                : place.kernel.empty() ? "in " + place.action
                                                       : "in " + place.kernel;
            lines += text("\n  %lu x %s %s", tally.count, tally.finding.kind.c_str(), where.c_str());
        }
        if (errors + notes)
            std::fprintf(stderr, "gfxforge sanitizer: %zu error%s, %zu note%s%s\n", errors, errors == 1 ? "" : "s",
                         notes, notes == 1 ? "" : "s", lines.c_str());
        if (errors && status == 0) {
            std::fflush(nullptr);
            _exit(1);
        }
    }

    std::mutex mutex;
    const std::string folder = variable_of_run(folder_variable);
    pid_t process = getpid();
    std::map<std::string, Tally> tallies;
};

Log &log() {
    static Log &only = *new Log; // outlives launches made while the process exits
    return only;
}

} // namespace

std::string utf8(const std::string &bytes) { return llvm::json::isUTF8(bytes) ? bytes : llvm::json::fixUTF8(bytes); }

llvm::json::Object to_json(const Place &place) {
    llvm::json::Array frames;
    for (const Frame &frame : place.frames)
        frames.push_back(llvm::json::Object{{"file", utf8(frame.file)},
                                            {"line", frame.line},
                                            {"function", utf8(frame.function)},
                                            {"library", frame.in_library()}});
    return llvm::json::Object{{"action", utf8(place.action)},
                              {"kernel", utf8(place.kernel)},
                              {"actor", place.actor},
                              {"frames", std::move(frames)}};
}

std::string running_test() {
    std::string_view test = std::getenv("PYTEST_CURRENT_TEST") ?: "";
    return std::string(test.substr(0, test.rfind(" (")));
}

Tally &report(Finding finding) { return log().add(std::move(finding)); }
void report_again(Tally &tally) { log().add(tally); }

void report_watching() {
    static std::once_flag once;
    std::call_once(once, [] { log().watching(); });
}

} // namespace gfxisa
