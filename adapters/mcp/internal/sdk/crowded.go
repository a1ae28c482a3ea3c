package sdk

// maxValues is how many members and items a request over [MaxRequest] may have.
const maxValues = 10_000

// Crowded reports whether valid JSON is over [MaxRequest] and made of many small values. Files are a few long
// strings, while each value that is decoded takes dozens of times its size.
func Crowded(request []byte) bool {
	if len(request) <= MaxRequest {
		return false
	}
	values, inString := 0, false
	for i := 0; i < len(request) && values <= maxValues; i++ {
		switch c := request[i]; {
		case c == '\\':
			i++
		case c == '"':
			inString = !inString
		case !inString && (c == ',' || c == '[' || c == '{'):
			values++
		}
	}
	return values > maxValues
}
