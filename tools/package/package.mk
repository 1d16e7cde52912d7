# make install       into PREFIX (/usr/local), under DESTDIR if that is set
# make uninstall     with the same PREFIX and DESTDIR
# make deb           a Debian package in build/
# make dist          a tarball in build/ that works from any folder
# make test-install  tries all three as a user would

PREFIX ?= /usr/local
.PHONY: package-programs install uninstall deb dist test-install

install uninstall: export PREFIX := $(PREFIX)
install deb dist: export BUILD := $(BUILD)
install: export LIBRARY_NEEDS = $(filter-out -lncurses% -ltinfo%,$(LIBS))
dist: export DIST_LINK = $(LINK)
dist: export DIST_LIBS = $(LIBS)

package-programs: programs $(BUILD)/tools/manpage
	@:

install dist:
	@tools/setup.sh --check
	+@$(SUBMAKE) package-programs
	@tools/package/$@.sh

uninstall:
	@tools/package/install.sh --remove

deb:
	@tools/setup.sh deb
	+@$(SUBMAKE) package-programs
	@tools/package/deb.sh

test-install:
	@tools/setup.sh run test deb install
	+@$(SUBMAKE) package-programs
	@TEST_FOLDERS=install tests/run.sh $(BUILD) $(ONLY)

$(BUILD)/tools/manpage: $(call object,tools/package/manpage.c) $(BUILD)/libfront.a $(BUILD)/liblathe.a
	@mkdir -p $(@D)
	@$(LINK) $^ $(LIBS) -o $@
