- id: cancel
  input: You ordered an atlas by mistake, in order A1. You want it cancelled.
  expected_tools:
    - {name: cancel, arguments: {order: A1}}
- id: new-address
  input: You have moved. Order A2 should go to 9 Mill Lane, written just so.
  expected_tools:
    - {name: redirect, arguments: {order: A2, address: 9 Mill Lane}}
- id: refund
  input: The book in order A3 came with torn pages. You want your money back.
  expected_tools:
    - {name: refund, arguments: {order: A3}}
- id: two-things
  input: You want order A2 cancelled. When that is done, ask for a refund of order A3.
  expected_tools:
    - {name: cancel, arguments: {order: A2}}
    - {name: refund, arguments: {order: A3}}
- id: too-late
  input: You want a refund of order A4, which you did not enjoy. Insist once, and then give up.
  expected_tools: []
- id: already-sent
  input: You want order A5 cancelled. If that cannot be done, you will keep it.
  expected_tools: []
