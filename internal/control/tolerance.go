package control

import "evenping/api"

// CheckTolerance refuses one that is finer than the match log's figures, or longer than any delay. 0 is the default.
func CheckTolerance(tolerance api.Millis) error {
	if tolerance != 0 && (tolerance < 0.1 || tolerance > 1000) {
		return api.BadRequest("the tolerance must be between 0.1ms and 1s")
	}
	return nil
}
