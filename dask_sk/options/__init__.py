"""Every option, declared once. Flags, keywords and estimator parameters are made from these."""
