// Package inprocess holds one Example: the whole worker and its agent in a single process.
package inprocess
