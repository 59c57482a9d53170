import { type ChatLog, type ChatMessage, Random } from "@railspan/testing";

/**
 * A made-up airline conversation of about `steps` model and tool calls. Every booking has ids of its
 * own and the same small chance of breaking a rule, so a step is the same work at any length.
 */
export function generateChat(id: string, steps: number): ChatLog {
  const random = new Random(id);
  const messages: ChatMessage[] = [];
  let count = 0;

  function say(user: string, assistant?: string): void {
    messages.push({ role: "user", content: user });
    if (assistant !== undefined) reply(assistant);
  }
  function reply(content: string): void {
    messages.push({ role: "assistant", content });
    count++;
  }
  function call(name: string, args: object, result: unknown, { fails = false } = {}): void {
    const callId = `call_${random
      .below(2 ** 40)
      .toString(36)
      .padStart(24, "x")}`;
    const content = fails ? "Error: not enough seats" : JSON.stringify(result);
    messages.push(
      {
        role: "assistant",
        tool_calls: [{ id: callId, function: { name, arguments: JSON.stringify(args) } }],
      },
      { role: "tool", tool_call_id: callId, content, ...(fails && { status: "error" }) },
    );
    count += 2;
  }
  const flight = (): object => ({
    flight_number: `HAT${random.below(300)}`,
    date: `2024-05-${16 + random.below(14)}`,
    origin: "JFK",
    destination: "SEA",
    price: 80 + random.below(300),
  });

  while (count < steps) {
    const user_id = `customer_${random.below(1e9)}`;
    const reservation_id = random
      .below(36 ** 6)
      .toString(36)
      .toUpperCase();
    const payment_id = `credit_card_${random.below(1e7)}`;
    const passengers = [{ first_name: "Test", last_name: "Passenger", dob: "1990-04-05" }];
    const cabin = random.chance(5) ? "basic_economy" : "economy";
    const booking = {
      reservation_id,
      user_id,
      cabin,
      flights: [flight(), flight()],
      passengers,
      insurance: "yes",
      created_at: "2024-05-02T06:02:56",
    };

    say("Hello, I need to change a booking of mine.", "Certainly. What are your user id and reservation id?");
    say(`My user id is ${user_id} and the reservation is ${reservation_id}.`);
    call(
      "get_user_details",
      { user_id },
      {
        user_id,
        passengers,
        payment_methods: { [payment_id]: { source: "credit_card", brand: "visa", id: payment_id } },
        reservations: [reservation_id],
      },
    );
    if (!random.chance(2)) call("get_reservation_details", { reservation_id }, booking);
    call(
      "search_direct_flight",
      { origin: "JFK", destination: "SEA", date: "2024-05-20" },
      Array.from({ length: 6 }, flight),
    );
    reply("Here are the flights that I found for that day. Shall I go ahead with the first of them?");
    say(random.chance(10) ? "Go ahead with that one." : "Yes, please go ahead with that one.");
    const action = random.below(10);
    if (action < 5) {
      const paidWith = random.chance(4) ? `gift_card_${random.below(1e7)}` : payment_id;
      call(
        "update_reservation_flights",
        { reservation_id, cabin, flights: [flight()], payment_id: paidWith },
        booking,
      );
    } else if (action < 8) call("cancel_reservation", { reservation_id }, booking);
    else {
      const order = {
        user_id,
        flights: [flight()],
        passengers,
        payment_methods: [{ payment_id, amount: 255 }],
      };
      if (random.chance(30)) {
        call("book_reservation", { ...order, cabin: "business" }, undefined, { fails: true });
        call("calculate", { expression: "250 + 5" }, 255);
      }
      call("book_reservation", order, booking);
    }
    reply("That is done. Is there anything else I can help you with today?");
  }
  return { id, messages };
}
