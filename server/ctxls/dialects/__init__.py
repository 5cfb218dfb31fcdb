"""One codec for each wire format. No other package knows a provider's field names."""
