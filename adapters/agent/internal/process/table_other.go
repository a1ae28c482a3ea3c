//go:build unix && !linux && !darwin

package process

import "errors"

func processTable() ([]row, error) { return nil, errors.ErrUnsupported }
