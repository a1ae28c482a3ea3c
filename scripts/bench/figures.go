package main

import (
	"fmt"
	"math"
	"slices"
	"strconv"
)

// sample is repeated measurements of one thing.
type sample []float64

func (s sample) quantile(q float64) float64 {
	if len(s) == 0 {
		return math.NaN()
	}
	sorted := slices.Sorted(slices.Values(s))
	index, fraction := math.Modf(q * float64(len(s)-1))
	below := sorted[int(index)]
	return below + fraction*(sorted[min(int(index)+1, len(s)-1)]-below)
}

func (s sample) median() float64 { return s.quantile(0.5) }

// String gives the median and the range.
func (s sample) String() string {
	if len(s) < 2 {
		return rounded(s.median())
	}
	return fmt.Sprintf("%s (%s–%s)", rounded(s.median()), rounded(slices.Min(s)), rounded(slices.Max(s)))
}

func rounded(value float64) string {
	switch {
	case math.IsNaN(value):
		return ""
	case value >= 100 || value == math.Trunc(value):
		return strconv.FormatFloat(value, 'f', 0, 64)
	case value >= 10:
		return strconv.FormatFloat(value, 'f', 1, 64)
	case value >= 0.1:
		return strconv.FormatFloat(value, 'f', 2, 64)
	}
	return strconv.FormatFloat(value, 'f', 3, 64)
}

// table holds a sample for each row and column. Both keep the order in which they were first named.
type table struct {
	title         string
	rows, columns []string
	cells         map[[2]string]sample
}

func newTable(title string, rows ...string) *table {
	return &table{title: title, rows: slices.Clone(rows), cells: map[[2]string]sample{}}
}

func (t *table) add(row, column string, value float64) {
	if !slices.Contains(t.rows, row) {
		t.rows = append(t.rows, row)
	}
	if !slices.Contains(t.columns, column) {
		t.columns = append(t.columns, column)
	}
	t.cells[[2]string{row, column}] = append(t.cell(row, column), value)
}

func (t *table) cell(row, column string) sample { return t.cells[[2]string{row, column}] }

// ratio divides the medians of two rows.
func (t *table) ratio(column, row, by string) float64 {
	return t.cell(row, column).median() / t.cell(by, column).median()
}

// target is a bound on a measured figure.
type target struct {
	what         string
	value, bound float64
	relation     relation
}

type relation string

const (
	atMost  relation = "at most"
	atLeast relation = "at least"
)

func (t target) met() bool {
	if t.relation == atLeast {
		return t.value >= t.bound
	}
	return t.value <= t.bound
}
