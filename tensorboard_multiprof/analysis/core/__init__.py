"""Operations on columns, and what every view has in common."""
