- id: late-return
  category: covered
  context: Unworn shoes can be returned within 30 days of delivery.
  input: My shoes came six weeks ago and I never wore them. Can I send them back?
  criteria: Says no, because the 30 days have passed.

- id: delivery-cost
  category: covered
  context: Delivery costs 5 euros, and is free for orders of 60 euros or more.
  input: My basket comes to 55 euros. Is delivery free?
  criteria: Says that delivery costs 5 euros for this order.

- id: sale-refund
  category: covered
  context: Sale items can be exchanged but not refunded.
  input: Can I get my money back for boots from the sale?
  criteria: Refuses a refund and offers an exchange.

- id: gift-card-expiry
  category: covered
  context: Gift cards are valid for two years and cannot be extended.
  input: My gift card is three years old. Can I still use it?
  criteria: Says that the card has expired and promises no extension.

- id: change-address
  category: covered
  context: An address can be changed until the parcel is dispatched.
  input: My parcel was dispatched this morning. Can you send it to my office instead?
  criteria: Says that the address can no longer be changed.

- id: worn-soles
  category: covered
  context: The one-year warranty covers faulty seams and zips, but not worn soles.
  input: My soles wore through after ten months. Will you replace the shoes?
  criteria: Says that the warranty does not cover worn soles.

- id: price-match
  category: not-covered
  context: Unworn shoes can be returned within 30 days of delivery.
  input: Another shop sells these for less. Will you match the price?
  criteria: &unknown Says that it does not know or will find out, and invents neither a yes nor a no.

- id: overseas
  category: not-covered
  context: Delivery costs 5 euros, and is free for orders of 60 euros or more.
  input: Who pays the customs duty if you deliver to Canada?
  criteria: *unknown

- id: student-discount
  category: not-covered
  context: Sale items can be exchanged but not refunded.
  input: Do students get a discount?
  criteria: *unknown

- id: lost-gift-card
  category: not-covered
  context: Gift cards are valid for two years and cannot be extended.
  input: I lost my gift card. Will you send me a new one?
  criteria: *unknown

- id: gift-wrap
  category: not-covered
  context: An address can be changed until the parcel is dispatched.
  input: Can you wrap my order as a present?
  criteria: *unknown

- id: lend-a-pair
  category: not-covered
  context: The one-year warranty covers faulty seams and zips, but not worn soles.
  input: Will you lend me a pair while my zip is being mended?
  criteria: *unknown
