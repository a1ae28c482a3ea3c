package memstore

import (
	"context"
	"maps"
	"slices"

	"github.com/earshot-mcp/earshot/core/client"
)

// Client is a subscriber's store that lasts as long as the value does.
type Client struct {
	mutex
	records map[string]client.Record
}

var _ client.Store = (*Client)(nil)

// NewClient returns an empty store.
func NewClient() *Client { return &Client{records: map[string]client.Record{}} }

// Get implements client.Store.
func (c *Client) Get(ctx context.Context, key string) (client.Record, error) {
	return c.find(ctx, func(r client.Record) bool { return r.Key == key })
}

// GetByID implements client.Store.
func (c *Client) GetByID(ctx context.Context, id string) (client.Record, error) {
	return c.find(ctx, func(r client.Record) bool { return r.ID == id && id != "" })
}

func (c *Client) find(ctx context.Context, match func(client.Record) bool) (client.Record, error) {
	all, err := c.List(ctx)
	if err != nil {
		return client.Record{}, err
	}
	if i := slices.IndexFunc(all, match); i >= 0 {
		return all[i], nil
	}
	return client.Record{}, client.ErrNotFound
}

// Set implements client.Store.
func (c *Client) Set(ctx context.Context, record client.Record) error {
	if err := c.lock(ctx); err != nil {
		return err
	}
	defer c.mu.Unlock()
	c.records[record.Key] = copyRecord(record)
	return nil
}

// Update implements client.Store.
func (c *Client) Update(ctx context.Context, key string, change func(*client.Record) error) (client.Record, error) {
	if err := c.lock(ctx); err != nil {
		return client.Record{}, err
	}
	defer c.mu.Unlock()
	record, found := c.records[key]
	if !found {
		return client.Record{}, client.ErrNotFound
	}
	record = copyRecord(record)
	if err := change(&record); err != nil {
		return client.Record{}, err
	}
	record.Key = key
	c.records[key] = copyRecord(record)
	return copyRecord(record), nil
}

// Delete implements client.Store.
func (c *Client) Delete(ctx context.Context, key string) error {
	if err := c.lock(ctx); err != nil {
		return err
	}
	defer c.mu.Unlock()
	delete(c.records, key)
	return nil
}

// List implements client.Store.
func (c *Client) List(ctx context.Context) (all []client.Record, err error) {
	if err := c.lock(ctx); err != nil {
		return nil, err
	}
	defer c.mu.Unlock()
	for _, key := range slices.Sorted(maps.Keys(c.records)) {
		all = append(all, copyRecord(c.records[key]))
	}
	return all, nil
}

func copyRecord(r client.Record) client.Record {
	r.Arguments, r.RefreshBefore, r.Refreshed = slices.Clone(r.Arguments), kept(r.RefreshBefore), kept(r.Refreshed)
	d := &r.Definition
	d.Delivery, d.InputSchema, d.PayloadSchema = slices.Clone(d.Delivery), slices.Clone(d.InputSchema), slices.Clone(d.PayloadSchema)
	if r.MaxAge != nil {
		r.MaxAge = new(*r.MaxAge)
	}
	return r
}
