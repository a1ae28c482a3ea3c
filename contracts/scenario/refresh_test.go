package scenario

import (
	"regexp"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/core/grant"
)

func (o *office) refreshed(tokens grant.Tokens) grant.Tokens {
	o.Helper()
	next, err := o.authority.Refresh(o.Context(), o.issuer, o.client, tokens.Refresh)
	require.NoError(o, err)
	require.True(o, o.works(next))
	return next
}

func (o *office) refusesToRefresh(tokens grant.Tokens) {
	o.Helper()
	_, err := o.authority.Refresh(o.Context(), o.issuer, o.client, tokens.Refresh)
	require.ErrorIs(o, err, grant.InvalidGrant)
}

func TestRefreshesAtOnceAllGetWorkingTokensAndAnyOfThemMayBeKept(t *testing.T) {
	runOffice(t, func(o *office) {
		tokens := o.login()
		for kept, n := range []int{5, 5, 5, 5, 5, 50} {
			answers := make([]grant.Tokens, n)
			var calls sync.WaitGroup
			for i := range answers {
				calls.Go(func() { answers[i], _ = o.authority.Refresh(o.Context(), o.issuer, o.client, tokens.Refresh) })
			}
			calls.Wait()
			for _, answer := range answers {
				require.True(o, o.works(answer))
			}
			tokens = answers[kept]
			pass(24 * time.Hour)
		}
		o.refreshed(tokens)
	})
}

func TestASpentRefreshTokenWorksUntilTwoMinutesAfterItsSuccessorWasFirstUsed(t *testing.T) {
	runOffice(t, func(o *office) {
		first := o.login()
		o.refreshed(first) // the answer is lost
		pass(24 * time.Hour)
		second := o.refreshed(first)
		o.refreshed(second)
		pass(2*time.Minute - time.Second)
		third := o.refreshed(second)
		o.refreshed(first)
		pass(time.Second)
		o.refusesToRefresh(first)
		assert.False(o, o.works(third))
	})
}

func TestTheAnswerToARefreshThatOthersOvertookMayBeKept(t *testing.T) {
	runOffice(t, func(o *office) {
		first := o.login()
		o.refreshed(o.refreshed(o.refreshed(first)))
		late := o.refreshed(first)
		pass(time.Hour)
		o.refreshed(late)
	})
}

func TestAThiefWhoRepeatsARefreshGetsNoLineOfTokensOfItsOwn(t *testing.T) {
	runOffice(t, func(o *office) {
		first := o.login()
		own, stolen := o.refreshed(first), o.refreshed(first)
		stolen = o.refreshed(o.refreshed(stolen))
		pass(2 * time.Minute)
		o.refusesToRefresh(own)
		assert.False(o, o.works(stolen))
	})
}

func TestAGrantThatAnOlderWorkerWroteGoesOn(t *testing.T) {
	runOffice(t, func(o *office) {
		first := o.login()
		second := o.refreshed(first)
		require.NoError(o, o.store.UpdateDocument(o.Context(), "OAuth grants", func(content []byte) ([]byte, error) {
			return regexp.MustCompile(`,"seed":"\w+"`).ReplaceAll(content, nil), nil
		}))
		o.refusesToRefresh(first)
		assert.Equal(o, o.refreshed(second), o.refreshed(second))
	})
}

func TestASpentRefreshTokenKeepsItsTwoMinutesHoweverManyRefreshesFollow(t *testing.T) {
	runOffice(t, func(o *office) {
		size := func() int {
			content, err := o.store.Document(o.Context(), "OAuth grants")
			require.NoError(o, err)
			return len(content)
		}
		first := o.login()
		latest := first
		for range 200 {
			latest = o.refreshed(latest)
		}
		assert.Less(o, size(), 10_000)
		pass(2*time.Minute - time.Second)
		assert.Equal(o, latest.Refresh, o.refreshed(first).Refresh)

		pass(time.Second)
		assert.NotEqual(o, latest.Refresh, o.refreshed(latest).Refresh)
		o.refusesToRefresh(first)
	})
}
