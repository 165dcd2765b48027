# make install    the command, both libraries, the header, the Fortran module, and files for pkg-config and CMake
# make uninstall  removes them
# make dist       the source archive, in $(BUILD)
# Variables: PREFIX=/usr/local, DESTDIR, LIBDIR=$(PREFIX)/lib

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
OBJCOPY ?= objcopy

VERSION := $(shell sed -n 's/^.define KRYSP_VERSION "\(.*\)"/\1/p' include/krysp.h)
# Programs built with one minor version run with its patches.
SONAME := libkrysp.so.$(basename $(VERSION))
LIBRARIES := $(BUILD)/libkrysp.so $(BUILD)/libkrysp.a

all: $(LIBRARIES)

# nodelete: OpenMP's threads outlive a dlclose.
$(BUILD)/libkrysp.so.$(VERSION): $(LIBRARY_OBJECTS) mk/package/exports.map
	@echo "link  $@" && $(CC) $(SANITIZER) $(LDFLAGS) -shared -o $@ $(LIBRARY_OBJECTS) $(LIBRARY_LIBS) \
	  -Wl,-soname,$(SONAME),--version-script=mk/package/exports.map,-z,nodelete

$(BUILD)/libkrysp.so: $(BUILD)/libkrysp.so.$(VERSION)
	@ln -sf $(<F) $(BUILD)/$(SONAME) && ln -sf $(SONAME) $@

# One object, so that every name but the API's can be made local. C++'s unique symbols must first be made weak.
$(BUILD)/libkrysp.a: $(LIBRARY_OBJECTS)
	@echo "link  $@" && $(LD) -r --force-group-allocation -o $(BUILD)/obj/krysp.o $^
	@$(OBJCOPY) --wildcard --weaken-symbol='_Z*' $(BUILD)/obj/krysp.o
	@$(OBJCOPY) --wildcard --keep-global-symbol='krysp_*' $(BUILD)/obj/krysp.o
	@rm -f $@ && $(AR) rcs $@ $(BUILD)/obj/krysp.o

TO_BIN = "$(DESTDIR)$(PREFIX)/bin"
TO_INCLUDE = "$(DESTDIR)$(PREFIX)/include"
TO_LIB = "$(DESTDIR)$(LIBDIR)"
TO_DOC = "$(DESTDIR)$(PREFIX)/share/doc/krysp"
PACKAGE_FILES := pkgconfig/krysp.pc cmake/krysp/krysp-config.cmake cmake/krysp/krysp-config-version.cmake
FILL_IN = sed -e 's|@VERSION@|$(VERSION)|g; s|@SONAME@|$(SONAME)|g; s|@PREFIX@|$(abspath $(PREFIX))|g' \
              -e 's|@LIBDIR@|$(abspath $(LIBDIR))|g; s|@LIBS@|$(strip $(LIBRARY_LIBS))|g'

install: $(BUILD)/krysp $(LIBRARIES)
	install -d $(TO_BIN) $(TO_INCLUDE) $(TO_LIB)/pkgconfig $(TO_LIB)/cmake/krysp $(TO_DOC)
	install -m 755 $(BUILD)/krysp $(TO_BIN)
	install -m 644 include/krysp.h include/krysp.f90 $(TO_INCLUDE)
	install -m 644 $(BUILD)/libkrysp.so.$(VERSION) $(BUILD)/libkrysp.a $(TO_LIB)
	ln -sf libkrysp.so.$(VERSION) $(TO_LIB)/$(SONAME) && ln -sf $(SONAME) $(TO_LIB)/libkrysp.so
	install -m 644 LICENSE docs/* $(TO_DOC)
	@for file in $(PACKAGE_FILES); do \
	  $(FILL_IN) mk/package/$${file##*/}.in > $(TO_LIB)/$$file && chmod 644 $(TO_LIB)/$$file || exit 1; done

uninstall:
	rm -f $(TO_BIN)/krysp $(TO_INCLUDE)/krysp.h $(TO_INCLUDE)/krysp.f90 $(TO_LIB)/libkrysp.a \
	  $(addprefix $(TO_LIB)/,libkrysp.so $(SONAME) libkrysp.so.$(VERSION) $(PACKAGE_FILES)) \
	  $(addprefix $(TO_DOC)/,LICENSE $(notdir $(wildcard docs/*)))

DIST_ARCHIVE := $(BUILD)/krysp-$(VERSION).tar.gz
DIST_FILES := Makefile LICENSE include src krylov precond mk examples docs tests .ci .gitignore \
              $(wildcard *.md *.toml *.ini .clang-*)

dist:
	@mkdir -p $(BUILD)
	tar -czf $(DIST_ARCHIVE) --sort=name --owner=0 --group=0 --exclude=__pycache__ \
	  --transform='s|^|krysp-$(VERSION)/|S' $(DIST_FILES)

.PHONY: install uninstall dist
