"""What a trial keeps for its report, gathered while its clone is still there."""
