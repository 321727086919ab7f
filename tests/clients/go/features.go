// Each check gets a session and a queue of its own, and panics if it fails.
package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"reflect"
	"time"

	"github.com/Azure/go-amqp"
)

var (
	ctx   context.Context
	input = bufio.NewScanner(os.Stdin)
)

func ok(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	ok(err)
	return value
}

func expect(actual, expected any) {
	if !reflect.DeepEqual(actual, expected) {
		panic(fmt.Sprintf("%#v is not %#v", actual, expected))
	}
}

func expectRefusal(err error, condition amqp.ErrCond) {
	var refusal *amqp.Error
	if !errors.As(err, &refusal) {
		panic(fmt.Sprintf("%v is no refusal", err))
	}
	expect(refusal.Condition, condition)
}

func connect(options *amqp.ConnOptions) *amqp.Session {
	for _, url := range os.Args[1:] {
		if connection, err := amqp.Dial(ctx, url, options); err == nil {
			return must(connection.NewSession(ctx, nil))
		}
	}
	panic("no member is live")
}

func send(session *amqp.Session, address string, messages ...*amqp.Message) {
	sender := must(session.NewSender(ctx, address, nil))
	for _, message := range messages {
		ok(sender.Send(ctx, message, nil))
	}
	ok(sender.Close(ctx))
}

func next(receiver *amqp.Receiver) *amqp.Message {
	return must(receiver.Receive(ctx, nil))
}

func aDurableSubscriptionThroughAKill(_ *amqp.Session, topic string) {
	subscribe := func() (*amqp.Session, *amqp.Receiver) {
		session := connect(&amqp.ConnOptions{ContainerID: "app", SASLType: amqp.SASLTypeAnonymous()})
		return session, must(session.NewReceiver(ctx, topic, &amqp.ReceiverOptions{
			Name:               "audit",
			SourceCapabilities: []string{"topic"},
			SourceDurability:   amqp.DurabilityUnsettledState,
			SourceExpiryPolicy: amqp.ExpiryPolicyNever,
		}))
	}
	session, receiver := subscribe()
	send(session, topic, &amqp.Message{Value: "news"})
	expect(next(receiver).Value, "news")
	fmt.Println("fail over")
	input.Scan()
	_, err := receiver.Receive(ctx, nil)
	var lost *amqp.ConnError
	expect(errors.As(err, &lost), true)
	_, receiver = subscribe()
	expect(next(receiver).Value, "news")
}

func settleModesAndLargeMessages(session *amqp.Session, queue string) {
	body := bytes.Repeat([]byte("0123456789"), 300_000)
	sender := must(session.NewSender(ctx, queue, &amqp.SenderOptions{SettlementMode: amqp.SenderSettleModeSettled.Ptr()}))
	ok(sender.Send(ctx, amqp.NewMessage(body), nil))
	receiver := must(session.NewReceiver(ctx, queue, &amqp.ReceiverOptions{
		RequestedSenderSettleMode: amqp.SenderSettleModeSettled.Ptr(),
	}))
	expect(bytes.Equal(next(receiver).GetData(), body), true)
	ok(receiver.Close(ctx))

	send(session, queue, &amqp.Message{Value: "confirmed"})
	receiver = must(session.NewReceiver(ctx, queue, &amqp.ReceiverOptions{SettlementMode: amqp.ReceiverSettleModeSecond.Ptr()}))
	message := next(receiver)
	expect(message.Value, "confirmed")
	ok(receiver.AcceptMessage(ctx, message))
}

func undeliverableHereGoesToAnotherConsumer(session *amqp.Session, queue string) {
	send(session, queue, &amqp.Message{Value: "odd"}, &amqp.Message{Value: "usual"})
	picky := must(session.NewReceiver(ctx, queue, nil))
	ok(picky.ModifyMessage(ctx, next(picky), &amqp.ModifyMessageOptions{DeliveryFailed: true, UndeliverableHere: true}))
	expect(next(picky).Value, "usual")
	message := next(must(session.NewReceiver(ctx, queue, nil)))
	expect([]any{message.Value, message.Header.DeliveryCount}, []any{"odd", uint32(1)})
}

func selectorsAndSchedules(session *amqp.Session, queue string) {
	due := time.Now().Add(300 * time.Millisecond).Truncate(time.Millisecond)
	send(session, queue,
		&amqp.Message{Value: "small", ApplicationProperties: map[string]any{"size": uint8(1)}},
		&amqp.Message{
			Value:                 "large",
			ApplicationProperties: map[string]any{"size": uint64(100)},
			Annotations:           amqp.Annotations{"x-opt-delivery-time": due},
		})
	selecting := func(selector string) (*amqp.Receiver, error) {
		return session.NewReceiver(ctx, queue, &amqp.ReceiverOptions{Filters: []amqp.LinkFilter{amqp.NewSelectorFilter(selector)}})
	}
	expect(next(must(selecting("size > 10"))).Value, "large")
	expect(time.Now().Before(due), false)
	_, err := selecting("size >")
	expectRefusal(err, amqp.ErrCondInvalidField)
}

func aTemporaryQueueEndsWithItsLink(session *amqp.Session, _ string) {
	receiver := must(session.NewReceiver(ctx, "", &amqp.ReceiverOptions{DynamicAddress: true}))
	address := receiver.Address()
	relay := must(connect(nil).NewSender(ctx, "", nil))
	reply := &amqp.Message{Value: "reply", Properties: &amqp.MessageProperties{To: &address}}
	ok(relay.Send(ctx, reply, nil))
	expect(next(receiver).Value, "reply")
	ok(receiver.Close(ctx))
	// Send reports success for every outcome but this one.
	expectRefusal(relay.Send(ctx, reply, nil), amqp.ErrCondNotFound)
}

func aDrainEndsAlsoWhenAllCreditIsUsed(session *amqp.Session, queue string) {
	send(session, queue, &amqp.Message{Value: "one"}, &amqp.Message{Value: "two"})
	receiver := must(session.NewReceiver(ctx, queue, &amqp.ReceiverOptions{Credit: -1}))
	for _, value := range []string{"one", "two"} {
		ok(receiver.IssueCredit(1))
		expect(next(receiver).Value, value)
		ok(receiver.DrainCredit(ctx, nil))
	}
}

func main() {
	for name, check := range map[string]func(*amqp.Session, string){
		"durable":       aDurableSubscriptionThroughAKill,
		"drain":         aDrainEndsAlsoWhenAllCreditIsUsed,
		"settle-modes":  settleModesAndLargeMessages,
		"undeliverable": undeliverableHereGoesToAnotherConsumer,
		"selectors":     selectorsAndSchedules,
		"temporary":     aTemporaryQueueEndsWithItsLink,
	} {
		var cancel func()
		ctx, cancel = context.WithTimeout(context.Background(), 2*time.Minute)
		check(connect(nil), name)
		cancel()
		fmt.Println("passed", name)
	}
}
