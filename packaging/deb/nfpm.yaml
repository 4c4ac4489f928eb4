# Read by packaging/deb/build, in a directory that packaging/install has filled.
name: evenping
arch: ${GOARCH}
version: ${VERSION}
version_schema: none
section: net
priority: optional
maintainer: ${DEB_MAINTAINER}
license: MIT
description: |-
  latency equalizer for game servers
  evenping finds each player's round-trip time and holds packets to the nearer
  players in the kernel, so that everyone plays at the same ping. The game and
  its clients stay unmodified.
contents:
  - {src: usr, dst: /usr, type: tree}
  - {dst: /etc/evenping, type: dir}
scripts:
  postinstall: postinst
  preremove: prerm
  postremove: postrm
