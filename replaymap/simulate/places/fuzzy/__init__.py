"""Fuzzy search, as AMAP, Google and Serper do it: sentences, typos, short forms and landmarks.

A search has three steps, which `matcher` runs:

1. `parsing` divides the text into what is wanted (a name, a category, an address, a phone number),
   where it is (towns, a landmark, coordinates), and words that add nothing.
2. `retrieval` finds candidates by the text's rarest terms, and by distance from the "where".
3. `scoring` ranks them with one score: the IDF-weighted tokens that a place explains, how much of
   its name the text covers, its distance from the landmark, and its prominence.

The score adds up evidence, so one more correct word never lowers the right place's score.
`documents` has the index terms of a place, and `alignment` matches one name against the text.
`literals` reads phone numbers and coordinates, `crossings` finds where two streets meet, and
`landmarks` finds what the target is near. `ambiguity` chooses among the meanings of a span.
"""
