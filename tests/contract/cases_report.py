CASES = []
EXEMPT = {"report", "save_method", "summary"}
