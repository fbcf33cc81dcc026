- id: median
  input: >-
    `median` in stats.py is wrong for a list of even length: median([1, 2, 3, 4]) should be 2.5.
    Mend it.
- id: slug
  input: >-
    `slugify` in slug.py gives "hello--world-" for "Hello, world!". Words should be joined by single
    hyphens, with none at either end. Mend it.
- id: ranges
  input: >-
    `merge` in ranges.py loses part of a range that holds another: merge([(1, 10), (2, 3)]) should be
    [(1, 10)]. Mend it.
