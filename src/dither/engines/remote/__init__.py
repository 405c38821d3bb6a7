"""What engines that are servers share: their tables have types of their own, and no row leaves them."""
