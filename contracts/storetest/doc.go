// Package storetest checks a store against the contracts of the store ports. Each suite calls open
// once for each of its tests, and expects a new, empty store that open has arranged to close.
//
//	func TestStore(t *testing.T) {
//		storetest.All(t, func(t *testing.T) storetest.Store {
//			store := openEmpty(t) // yours
//			t.Cleanup(func() { store.Close() })
//			return store
//		})
//	}
//
// A store returns times in UTC, and may return nil for an empty list. All text, ids and names
// included, may hold any bytes; only a field that takes one of a few constants, such as a state, does
// not. Bounds on cost and durability cannot be seen through the ports, so each adapter tests those itself.
//
// This package is for users of the library.
package storetest
