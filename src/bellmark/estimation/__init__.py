"""Models counted from experience: logged steps, or samples of a simulator."""
