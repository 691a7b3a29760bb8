CASES = []
EXEMPT = {"report"}
