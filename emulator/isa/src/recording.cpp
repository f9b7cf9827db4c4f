#include "findings.h"

#include <cstdlib>
#include <fstream>
#include <gfxisa/machine.h>
#include <gfxisa/recording.h>
#include <map>
#include <unistd.h>

namespace gfxisa {
namespace {

std::string file_of(pid_t process, const char *name) { return "/proc/" + std::to_string(process) + "/" + name; }

// 0 where there is none.
pid_t parent_of(pid_t process) {
    std::ifstream status(file_of(process, "status"));
    for (std::string line; std::getline(status, line);)
        if (line.starts_with("PPid:"))
            return std::atoi(line.c_str() + 5);
    return 0;
}

std::map<std::string, std::string> environment_of(pid_t process) {
    std::map<std::string, std::string> variables;
    std::ifstream file(file_of(process, "environ"));
    for (std::string entry; std::getline(file, entry, '\0');)
        if (size_t equals = entry.find('='); equals != entry.npos)
            variables.emplace(entry.substr(0, equals), entry.substr(equals + 1));
    return variables;
}

} // namespace

void record_fault(const char *kind, const std::string &message) { report({kind, Severity::Fault, message, {}}); }

void record_fault(const Fault &fault) {
    if (fault.kind != FaultKind::BadAccess && fault.kind != FaultKind::Trap && fault.kind != FaultKind::Timeout)
        record_fault(name_of(fault.kind), fault.what());
}

std::string variable_of_run(const char *name) {
    if (std::getenv(name) || std::getenv(folder_variable))
        return std::getenv(name) ?: "";
    for (pid_t ancestor = getppid(); ancestor > 0; ancestor = parent_of(ancestor))
        if (auto variables = environment_of(ancestor); variables.contains(folder_variable))
            return variables[name];
    return "";
}

} // namespace gfxisa
