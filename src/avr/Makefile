# Builds libsimeck.a and the example firmware, sensor.hex, in build/$(MCU).
MCU = atmega328p
F_CPU = 16000000
BUILD = build/$(MCU)
AVR_CFLAGS = -std=c11 -Os -Wall -Wextra

objects = $(addprefix $(BUILD)/,precomputed.o on_the_fly.o ctr.o)

.PHONY: all FORCE
.DELETE_ON_ERROR:

all: $(BUILD)/libsimeck.a $(BUILD)/sensor.hex

$(BUILD):
	mkdir -p $@

# Changes only when the settings do, so that a new clock or MCU rebuilds what depends on it.
settings = -mmcu=$(MCU) -DF_CPU=$(F_CPU) $(AVR_CFLAGS)
$(BUILD)/settings: FORCE | $(BUILD)
	@echo '$(settings)' | cmp -s - $@ || echo '$(settings)' > $@

$(BUILD)/%.o: %.S round.inc $(BUILD)/settings
	avr-gcc -mmcu=$(MCU) -c $< -o $@

$(BUILD)/libsimeck.a: $(objects)
	avr-ar rcs $@ $^

$(BUILD)/sensor.elf: examples/sensor/sensor.c simeck.h $(BUILD)/libsimeck.a
	avr-gcc $(settings) -I. $< -L$(BUILD) -lsimeck -Wl,--gc-sections -o $@

$(BUILD)/sensor.hex: $(BUILD)/sensor.elf
	avr-objcopy -O ihex -j .text -j .data $< $@
