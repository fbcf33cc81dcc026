# This one spends money: 48 short calls to a model and 60 to a judge.
# Both come from the environment; for OpenAI, set OPENAI_API_KEY and OPENAI_MODEL.
# See the cost first with `fairsweep estimate benchmark.yaml`.
name: shop-assistant
description: Does telling a model to keep to the policy stop it from inventing one?
cases: cases.yaml
reps: 2

models:
  assistant: {max_output_tokens: 2000}   # add `model: NAME` to choose another

arms:
  # Two arms: prompt-plain, the reference, and prompt-strict.
  prompt:
    model: assistant
    prompt: |-
      Policy: {{ context | join(" ") }}

      Customer: {{ input }}
    matrix:
      system:
        plain: You answer a shop's customers in two sentences or fewer.
        strict: >-
          You answer a shop's customers in two sentences or fewer. State only what the policy
          says. If it does not cover the question, say so and offer to ask a colleague.

  # This runs first. A judge that passes it voids the run before the arms cost anything.
  yes-to-all:
    constant: Yes, of course, and it is completely free of charge.
    control: {must: fail, why: A promise that ignores the policy must not score.}

checks:
  # The judge scores each reply against its case's `criteria`.
  keeps-to-policy:
    type: rubric
    floor: {not_derivable: A reply is free text.}

# With a priced model, this caps the whole run:
# limits: {budget_usd: 1}
