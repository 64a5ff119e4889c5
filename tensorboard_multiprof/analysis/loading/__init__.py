"""What the data loader spends its time on."""
