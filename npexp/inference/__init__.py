"""From events and hypotheses to evidences, posteriors, odds and EOS weights."""
