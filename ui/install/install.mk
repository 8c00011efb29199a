# `make install`, `make uninstall` and `make dist`. PREFIX and DESTDIR work as usual.
PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
MANDIR ?= $(PREFIX)/share/man
DOCDIR ?= $(PREFIX)/share/doc/ptview
COMPLETIONDIR ?= $(PREFIX)/share/bash-completion/completions
TARBALL ?= ptview-$(VERSION).tar.gz

INSTALLED_DOCS := $(wildcard docs/*.md) LICENSE
SHIPPED := Makefile README.md CONTRIBUTING.md LICENSE docs $(CODE_FOLDERS) \
	.ci .clang-format .clang-tidy .flake8 .gitignore

.PHONY: install uninstall dist

install: $(BUILD)/ptview
	@echo INSTALL "$(DESTDIR)$(BINDIR)/ptview"
	install -D -m 755 $< "$(DESTDIR)$(BINDIR)/ptview"
	install -D -m 644 /dev/null "$(DESTDIR)$(MANDIR)/man1/ptview.1"
	$< --man > "$(DESTDIR)$(MANDIR)/man1/ptview.1"
	install -D -m 644 ui/install/ptview.bash "$(DESTDIR)$(COMPLETIONDIR)/ptview"
	install -D -m 644 -t "$(DESTDIR)$(DOCDIR)" $(INSTALLED_DOCS)

uninstall:
	rm -f "$(DESTDIR)$(BINDIR)/ptview" "$(DESTDIR)$(MANDIR)/man1/ptview.1" "$(DESTDIR)$(COMPLETIONDIR)/ptview"
	rm -f $(foreach doc,$(notdir $(INSTALLED_DOCS)),"$(DESTDIR)$(DOCDIR)/$(doc)")
	[ ! -d "$(DESTDIR)$(DOCDIR)" ] || rmdir --ignore-fail-on-non-empty "$(DESTDIR)$(DOCDIR)"

dist:
	@echo TAR "$(TARBALL)"
	tar --create --gzip --file "$(TARBALL)" --sort=name --owner=0 --group=0 --numeric-owner \
		--exclude=__pycache__ --transform 's|^|ptview-$(VERSION)/|S' $(wildcard $(SHIPPED))
