"""Boosting by the XGBoost library. Nothing else imports it."""
