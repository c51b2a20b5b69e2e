// Runs the Arduino example, as C++, with a stand-in for the little that it uses of Arduino's core.

#include <avr/io.h>
#include <string.h>

struct {
    void begin(long /*baud*/) { UCSR0B = 1 << TXEN0; }
    void println(const char* text) {
        while (*text != '\0') {
            write(*text++);
        }
        write('\n');
    }
    void write(char character) {
        loop_until_bit_is_set(UCSR0A, UDRE0);
        UDR0 = character;
    }
} Serial;

#include "examples/KnownAnswer/KnownAnswer.ino"

int main() {
    setup();
    for (;;) {
        loop();
    }
}
