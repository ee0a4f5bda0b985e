# make install, make uninstall and make dist.
PREFIX ?= /usr/local
DIST ?= dist/wavegen
WITH_TESTS ?= 1
# Shells leave the tilde of PREFIX=~/.local alone, and quotes would keep it so.
expand_home = $(if $(filter ~ ~/%,$(firstword $(1))),$(HOME)$(patsubst ~%,%,$(1)),$(1))
INSTALLED = $(DESTDIR)$(call expand_home,$(PREFIX))

.PHONY: install uninstall dist wheel-files
install: all
	install -D -m 755 -t '$(INSTALLED)/bin' $(BUILD)/gen
	install -D -m 755 -t '$(INSTALLED)/lib' $(BUILD)/libwavegen.so
	install -D -m 644 -t '$(INSTALLED)/include' generator/wavegen.h
	install -D -m 644 -t '$(INSTALLED)/share/wavegen/configs' configs/*.json
	install -D -m 644 -t '$(INSTALLED)/share/wavegen/schemas' schemas/*.json
	install -D -m 644 -t '$(INSTALLED)/share/wavegen/docs' $(wildcard docs/*.*) generator/pictures/font_license.txt
	install -D -m 644 -t '$(INSTALLED)/share/wavegen/docs/gallery' docs/gallery/*.png
	install -D -m 644 -t '$(INSTALLED)/share/wavegen' LICENSE
	@mkdir -p '$(INSTALLED)/lib/pkgconfig'
	printf '%s\n' 'prefix=$${pcfiledir}/../..' 'Name: wavegen' 'Description: Training data for neural PDE solvers' \
	    "Version: $$(cut -s -d '"' -f 2 generator/version.h)" 'Cflags: -I$${prefix}/include' \
	    'Libs: -L$${prefix}/lib -lwavegen' >'$(INSTALLED)/lib/pkgconfig/wavegen.pc'

uninstall:
	cd '$(INSTALLED)' && rm -rf bin/gen lib/libwavegen.so lib/pkgconfig/wavegen.pc include/wavegen.h share/wavegen

DIST_PROGRAMS = $(if $(filter 1,$(WITH_TESTS)),$(GPU_TEST_PROGRAMS))
dist: all $(DIST_PROGRAMS)
	@WITH_TESTS=$(WITH_TESTS) packaging/dist $(BUILD) '$(call expand_home,$(DIST))' $(DIST_PROGRAMS)

# For setup.py. The libraries that gen loads are left to auditwheel.
wheel-files: all
	@packaging/bundle $(BUILD) '$(DIST)' >/dev/null
