// How the program is started: launchers, agreement on the job, signals, CPUs and limits.

#include "support/faults.hpp"
