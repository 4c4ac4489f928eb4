# Read by packaging/rpm/build, in a directory that packaging/install has filled.
name: evenping
arch: ${GOARCH}
version: ${VERSION}
version_schema: none
license: MIT
description: |-
  latency equalizer for game servers
  evenping finds each player's round-trip time and holds packets to the nearer
  players in the kernel, so that everyone plays at the same ping. The game and
  its clients stay unmodified.
depends: [systemd]
# A package must not own the directories that it shares with others, such as /usr/bin.
contents:
  - {src: usr/bin/*, dst: /usr/bin/}
  - {src: usr/lib/systemd/system/*, dst: /usr/lib/systemd/system/}
  - {src: usr/lib/sysusers.d/*, dst: /usr/lib/sysusers.d/}
  - {src: usr/share/man/man8/*, dst: /usr/share/man/man8/}
  - {src: usr/share/bash-completion/completions/*, dst: /usr/share/bash-completion/completions/}
  - {src: usr/share/zsh/vendor-completions/*, dst: /usr/share/zsh/site-functions/}
  - {src: usr/share/fish/vendor_completions.d/*, dst: /usr/share/fish/vendor_completions.d/}
  - {src: usr/share/evenping, dst: /usr/share/evenping, type: tree}
  - {src: usr/share/doc/evenping, dst: /usr/share/doc/evenping, type: tree}
  - {dst: /etc/evenping, type: dir}
  - {src: etc/evenping/evenping.toml, dst: /etc/evenping/evenping.toml, type: config|noreplace}
scripts:
  postinstall: post
  preremove: preun
  postremove: postun
