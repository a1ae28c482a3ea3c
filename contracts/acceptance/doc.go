// Package acceptance tests the built programs from outside, as their users meet them.
package acceptance
