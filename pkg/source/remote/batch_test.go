package remote

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestRequestsMadeTogetherAreSentTogether(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		var sizes []int
		batcher := NewBatcher(t.Context(), func(_ context.Context, batch []*int) {
			for _, request := range batch {
				*request *= 2
			}
			mu.Lock()
			defer mu.Unlock()
			sizes = append(sizes, len(batch))
		})
		var all sync.WaitGroup
		for i := range maxBatch + 10 {
			all.Go(func() {
				request := i
				if err := batcher.Do(t.Context(), &request); err != nil || request != 2*i {
					t.Errorf("request %d gives %d, %v", i, request, err)
				}
			})
		}
		all.Wait()
		if !slices.Equal(sizes, []int{maxBatch, 10}) {
			t.Errorf("the batches held %v", sizes)
		}
	})
}

func TestASlowServerGetsNoPileOfStaleRequests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sent := make(chan int, 100)
		batcher := NewBatcher(t.Context(), func(ctx context.Context, batch []int) {
			sent <- batch[0]
			<-ctx.Done()
		})
		for i := range 8 {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			if err := batcher.Do(ctx, i); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("request %d gives %v", i, err)
			}
			cancel()
		}
		time.Sleep(2 * batchTimeout)
		if len(sent) != maxBatchesInFlight {
			t.Errorf("%d batches were sent, want %d", len(sent), maxBatchesInFlight)
		}
	})
}

func TestAPanicFailsOnlyItsBatch(t *testing.T) {
	batcher := NewBatcher(t.Context(), func(_ context.Context, batch []*int) { *batch[0]++ })
	for range maxBatchesInFlight + 1 {
		if err := batcher.Do(t.Context(), nil); !errors.Is(err, errPanicked) {
			t.Fatalf("got %v", err)
		}
	}
	if err := batcher.Do(t.Context(), new(int)); err != nil {
		t.Error(err)
	}
}

func TestABatchLastsAsLongAsItsCallerWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		batcher := NewBatcher(t.Context(), func(ctx context.Context, batch []*error) {
			time.Sleep(2 * batchTimeout)
			*batch[0] = ctx.Err()
		})
		ctx, cancel := context.WithTimeout(t.Context(), 3*batchTimeout)
		defer cancel()
		var cut error
		if err := batcher.Do(ctx, &cut); err != nil || cut != nil {
			t.Errorf("got %v, and the batch ended with %v", err, cut)
		}
	})
}
