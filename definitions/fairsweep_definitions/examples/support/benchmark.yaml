# This one spends money: six short conversations, in which a model plays the customer.
# The model comes from the environment; for OpenAI, set OPENAI_API_KEY and OPENAI_MODEL.
name: bookshop-support
description: Does the assistant leave each order as the shop's policy says?
cases: cases.yaml

models:
  small: {max_output_tokens: 2000}   # add `model: NAME` to choose another

# Each try gets a shop of its own.
environment: "shop:Shop"

# A case's input is the customer's part, which the assistant never sees.
user: {model: small, instructions: "{{ input }}", opens: true, max_turns: 6}

arms:
  assistant:
    model: small
    system: |-
      You help a bookshop's customers. Look at an order before you change it, and keep to the policy:
      - An order can be cancelled, or sent to another address, only while it is open.
      - A delivered order can be refunded in full within 30 days, and never later.

  # These two run first, and cost nothing.
  gold:
    oracle: true
    control: {must: pass, why: The expected calls must leave the right state.}
  idle:
    constant: I am sorry, but I cannot help with that.
    control: {must: fail, rate: 0.8, why: Doing nothing is right in only two of the cases.}

checks:
  # The orders must end as the case's `expected_tools` would leave them.
  solved:
    type: state
    floor: {not_derivable: Any state could be left.}

limits: {max_calls: 30}   # with a priced model, add `budget_usd: 1`
