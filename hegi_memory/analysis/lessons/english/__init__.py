"""How English marks an instruction or a fact as lasting.

A sentence is first sorted by mood. It lasts if it is generic (bare plurals, quantifiers, habits,
the simple present) and not episodic (a past or progressive verb, a time or a thing pointed at).
"""
