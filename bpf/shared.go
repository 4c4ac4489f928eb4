package bpf

// SharedFormat returns the format that reads the packets of two games on one port, or FORMAT_OPAQUE if none does.
func SharedFormat(a, b CFormat) CFormat {
	switch {
	case a == b:
		return a
	case min(a, b) == CFormatFORMAT_NETCHAN && max(a, b) == CFormatFORMAT_GOLDSRC:
		return CFormatFORMAT_GOLDSRC // netchan's header is one of its two forms
	}
	return CFormatFORMAT_OPAQUE
}
