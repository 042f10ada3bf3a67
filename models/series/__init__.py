"""KD4SP on any table: columns -> rows -> windows -> forecasting."""
