// Faulty kernels, each beside a healthy twin.
//
//     faults                   lists each case and the kind of its finding
//     faults CASE faulty       or healthy
#include "global.h"
#include "lds.h"
#include "streams.h"
#include "unwritten.h"

int main(int argument_count, char **arguments) {
    if (argument_count != 3) {
        for (auto &[name, listed] : cases)
            printf("%s %s\n", name.c_str(), listed.kind);
        return 0;
    }
    const Case &chosen = cases.at(arguments[1]);
    (strcmp(arguments[2], "faulty") ? chosen.healthy : chosen.faulty)();
    cudaDeviceSynchronize();
}
